import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.recognition.encoder import HALF_WIDTH
from radard.recognition.matching import FIRST_LOOK, Matcher
from radard.recognition.templates import PART, Template, read_templates, write_templates


def points(count, seed):
    values = np.random.default_rng(seed).standard_normal((count, 2 * HALF_WIDTH), np.float32)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def template(label, embeddings):
    expected, costs = (
        np.full((len(embeddings), 2), 0.5, np.float32),
        np.full(len(embeddings), 0.55, np.float32),
    )
    return Template(label, embeddings, expected, costs, 5, 0.1, 0.9, 4.0, -3.0)


def looks(templates, stream, size=1000):
    matcher = Matcher(templates)
    found = (match for at in range(0, len(stream), size) for match in matcher.feed(stream[at : at + size]))
    return [
        (now, m.template.label, m.start, m.stop, m.path)
        for now, m in enumerate(found, 1)
        if m and not m.contested
    ]


@given(
    st.lists(st.sampled_from([[1], [2], [0, 1]]), min_size=6, max_size=40),
    st.integers(0, 50),
    st.integers(1, 20),
)
def test_a_warped_copy_is_found_with_its_start_its_end_and_its_path(advances, before, size):
    path = np.cumsum([0, 1, *np.concatenate(advances), 1])
    known = points(path[-1] + 1, 0)
    stream = np.concatenate((points(before, 1), known[path], points(12, 2)))
    found = looks([template("other", points(9, 3)), template("it", known)], stream, size)
    stop = before + len(path)
    assert (stop + FIRST_LOOK, "it", before, stop, path.tolist()) in found
    assert {label for _, label, *_ in found} == {"it"}


@pytest.mark.parametrize("inner", [slice(0, 8), slice(6, 14), slice(12, 20)])
def test_a_short_template_does_not_win_inside_a_long_one(inner):
    long = points(20, 0)
    templates = [template("long", long), template("short", long[inner])]
    for played, label in ((long, "long"), (long[inner], "short")):
        stream = np.concatenate((points(5, 1), played, points(12, 2)))
        assert {found[1] for found in looks(templates, stream)} == {label}


def test_templates_come_back_as_they_were_stored():
    stored = [template("a/b", points(5, 0)), template("none", points(9, 1))]
    for before, after in zip(stored, read_templates({PART: write_templates(stored)}), strict=True):
        assert (after.label, after.examples, after.level_nepers) == (before.label, 5, -3.0)
        assert after.embeddings == pytest.approx(before.embeddings, abs=1e-3)


def test_an_overlong_template_is_refused():
    with pytest.raises(ValueError, match="impossible lengths"):
        read_templates({PART: write_templates([template("a", points(500, 0))])})
