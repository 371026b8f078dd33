import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

from tests.rig.needs import ROOT


def test_imports_between_packages_run_one_way():
    imports = {}
    for path in (ROOT / "radard").rglob("*.py"):
        package = path.relative_to(ROOT / "radard").parts[0].removesuffix(".py")
        modules = [
            node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)
        ]
        used = {module.split(".")[1] for module in modules if module and module.startswith("radard.")}
        imports.setdefault(package, set()).update(used - {package})
    order = ["stream", "recordings", "recognition", "simulator", "daemon", "learning", "tools", "cli"]
    assert {path.parent.name for path in ROOT.glob("radard/*/__init__.py")} == set(order)
    for place, package in enumerate(order):
        assert not imports[package] & set(order[place:]), package
    TopologicalSorter(imports).prepare()


def test_no_two_classes_share_a_name():
    paths = (*ROOT.glob("radard/**/*.py"), *ROOT.glob("drivers/**/*.py"))
    names = Counter(
        name for path in paths for name in re.findall(r"^class ([A-Z]\w+)", path.read_text(), re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken
