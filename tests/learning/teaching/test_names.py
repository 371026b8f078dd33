import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.learning.teaching.words import known_name, resolve_name


@pytest.mark.parametrize(
    ("typed", "name"),
    [(" Lamp \t ON\n", "lamp on"), ("NONE", "none"), ("cafe\u0301", "Café"), ("../a/b", "../a/b")],
)
def test_a_known_name_is_found_however_it_is_typed(typed, name):
    assert resolve_name(typed, ["lamp on", "Café"]) == name


@pytest.mark.parametrize("typed", ["", "  ", "\u200b", "a\x1b[2J", "a\udcff", "x" * 61])
def test_what_cannot_be_shown_is_no_name(typed):
    with pytest.raises(RadardError, match="name"):
        resolve_name(typed)


def test_a_typo_gets_a_suggestion():
    with pytest.raises(RadardError, match="did you mean 'wave'"):
        known_name("wvae", ["push", "wave"])


@given(st.text(max_size=70))
def test_a_name_once_accepted_stays_as_it_is(typed):
    try:
        name = resolve_name(typed)
    except RadardError:
        return
    assert resolve_name(name) == name
    assert name.splitlines() == [name]
