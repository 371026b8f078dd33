import re

from radard.events import WORDS, Reason
from tests.rig.needs import ROOT


def test_every_reason_has_words_and_a_row_in_the_manual():
    manual = (ROOT / "docs/messages.md").read_text(encoding="utf-8")
    table = manual.partition("| `reason` | Meaning |")[2].partition("\n\n")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", table, re.M)))
    assert set(documented) == set(WORDS) == set(Reason)
