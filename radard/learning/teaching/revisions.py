"""How the catalogue changes. What it holds is in the daemon's settings, since the daemon reads it too."""

from collections.abc import Mapping

from msgspec import structs

from radard.daemon.settings.taught import Catalogue, Revision
from radard.errors import RadardError
from radard.recognition.model import Model

UNDO_STEPS = 30


def advanced(catalogue: Catalogue, revision: Revision) -> Catalogue:
    """A gesture keeps its id, even if the example that gave it is gone."""
    before = catalogue.current
    ids = before.taught_ids()
    by_example = {entry.recording: ids[entry.label] for entry in before.examples}
    firsts = revision.first_examples().values()
    inherited = {each: by_example[each] for each in firsts if by_example.get(each, each) != each}
    current, earlier = structs.replace(revision, inherited_ids=inherited), (*catalogue.earlier, before)
    return structs.replace(catalogue, current=current, earlier=earlier[-UNDO_STEPS:], later=())


def undone(catalogue: Catalogue) -> Catalogue:
    if not catalogue.earlier:
        raise RadardError("there is no change left to undo")
    later = (*catalogue.later, catalogue.current)
    return structs.replace(
        catalogue, current=catalogue.earlier[-1], earlier=catalogue.earlier[:-1], later=later
    )


def redone(catalogue: Catalogue) -> Catalogue:
    if not catalogue.later:
        raise RadardError("there is no undone change to redo")
    earlier = (*catalogue.earlier, catalogue.current)
    return structs.replace(
        catalogue, current=catalogue.later[-1], earlier=earlier, later=catalogue.later[:-1]
    )


def relabelled(revision: Revision, names: Mapping[str, str | None], base: Model | None) -> Revision:
    """A gesture whose new name is None is forgotten."""
    examples = tuple(
        structs.replace(entry, label=label)
        for entry in revision.examples
        if (label := names.get(entry.label, entry.label))
    )
    renamed = {label: names[name] for label, name in revision.base_names(base).items() if name in names}
    return Revision(revision.change, examples, revision.renamed | renamed)


def renaming(before: Revision, after: Revision, base: Model | None) -> tuple[str, str] | None:
    """The old and the new name, where nothing else differs."""
    old, new = set(before.gestures(base)), set(after.gestures(base))
    if len(old - new) != 1 or len(new - old) != 1:
        return None
    names = (old - new).pop(), (new - old).pop()
    renamed = relabelled(before, dict([names]), base)
    same = (renamed.examples, renamed.base_names(base)) == (after.examples, after.base_names(base))
    return names if same else None
