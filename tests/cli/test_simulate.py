import os
import signal
import subprocess

import numpy as np
import pytest

from radard.recordings.options import ReadOptions
from radard.recordings.reader import open_recording, open_recordings
from radard.simulator import Scene, simulate
from tests.rig.needs import RADARD, radard
from tests.rig.waiting import wait_until


def test_the_file_is_the_seeded_recording_and_is_not_overwritten(tmp_path):
    command = ("simulate", "taps", "--seed", 5, "--count", 6, "--output", tmp_path / "take")
    assert "6 gestures" in radard(*command).stdout
    written = open_recording(tmp_path / "take.sigmf-meta", ReadOptions())
    expected = simulate(Scene("taps", seed=5), 6)
    assert (written.format, written.annotations) == (expected.format, expected.annotations)
    assert np.array_equal(written.samples[:], expected.samples)
    assert "--force" in radard(*command, check=False).stderr
    radard(*command, "--force")


def test_a_folder_shares_the_count_among_people_distances_and_sizes(tmp_path):
    grid = ("--people", 2, "--distance", 0.1, 0.5, "--size", 0.2)
    radard("simulate", "shapes", *grid, "--count", 10, "--clip-seconds", 1, "--output", tmp_path / "set")
    recordings = open_recordings([tmp_path / "set"], ReadOptions())
    assert [len(recording.annotations) for recording in recordings] == [3, 3, 2, 2]
    assert recordings[-1].tags == {"person": "1", "distance": "50 cm", "size": "20 cm"}
    assert min(each.stop - each.start for recording in recordings for each in recording.annotations) >= 600


def test_ctrl_c_leaves_each_recording_with_its_labels(tmp_path):
    command = [*RADARD, "simulate", "taps", "--people", "50", "--count", "50000", "--output", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        wait_until(lambda: any(each.stat().st_size > 5e6 for each in tmp_path.glob("*.sigmf-data")))
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    long = [each for each in tmp_path.glob("*.sigmf-data") if each.stat().st_size > 5e6]
    assert all(open_recording(each).annotations for each in long)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--count", 0), "--count must be"),
        (("--seconds", "nan"), "--seconds must be"),
        (("--people", 3, "--count", 2), "3 recordings"),
        (("--carrier", 24), "in hertz"),
        (("--distractions", 1), "no gesture"),
    ],
)
def test_a_wrong_option_is_named_and_writes_nothing(tmp_path, options, words):
    done = radard("simulate", "hand", "--output", tmp_path / "take", *options, check=False)
    assert done.returncode
    assert words in done.stderr
    assert not list(tmp_path.iterdir())
