from dataclasses import replace

import pytest

from radard.errors import RadardError
from radard.recordings.people import name_people
from radard.recordings.recording import Recording


def recordings(folder, paths):
    """Each holds the gestures in its file's name."""
    for path in paths.split():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        labels = [(0, 1, name) for name in file.stem.split("+") if name != "idle"]
        yield Recording.from_array([1j], sample_rate_hz=1000, carrier_hz=24e9, labels=labels, name=str(file))


def people(recordings, pattern=None):
    return " ".join(each.tags.get("person", "-") for each in name_people(list(recordings), pattern))


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("alice/push+pull.wav bob/push.wav bob/idle.wav", "alice bob bob"),
        ("alice/push/push.wav bob/push/push.wav", "alice bob"),
        ("Push/alice/push.wav pull/alice/pull.wav pull/bob/pull.wav", "alice alice bob"),
        ("alice/day1/push.wav alice/day2/push.wav bob/day1/push.wav", "alice alice bob"),
        ("train/alice/push.wav test/bob/push.wav idle.wav", "alice bob -"),
        ("train/push.wav test/push.wav", "- -"),
        ("push/push.wav pull/pull.wav", "- -"),
        ("taps/push.wav shapes/circle.wav", "- -"),
        ("alice/push.wav", "-"),
    ],
)
def test_folders_name_people_but_gestures_and_splits_do_not(tmp_path, paths, expected):
    assert people(recordings(tmp_path, paths)) == expected


def test_a_tag_overrules_the_folder_and_a_pattern_the_tag(tmp_path):
    first, second = recordings(tmp_path / "user0", "user1/push.wav user22/push.wav")
    both = [replace(first, tags={"person": "alice"}), second]
    assert people(both) == "alice user22"
    assert people(both, r"user(\d+)") == "1 22"
    for pattern, words in [("user1/", "finds no name in .*user22"), ("(", "no regular expression")]:
        with pytest.raises(RadardError, match=words):
            people(both, pattern)
