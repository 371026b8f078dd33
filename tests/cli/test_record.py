import resource
import signal
import subprocess

import numpy as np
import pytest

from radard.recordings.reader import open_recording
from radard.recordings.recording import Annotation
from radard.recordings.sigmf import write_sigmf
from tests.rig.daemon import Daemon, as_toml
from tests.rig.needs import RADARD, radard
from tests.rig.toy_gestures import KEYS, perform
from tests.rig.waiting import wait_until

TAKE = perform(["push", "wave"] * 4)


@pytest.fixture
def sensor(tmp_path):
    return {"name": "desk", "driver": "replay", "path": write_sigmf(tmp_path / "source", TAKE), "speed": 0}


def settings(folder, sensor):
    (folder / "s.toml").write_text(as_toml([sensor]))
    return "--config", folder / "s.toml"


def test_it_writes_what_the_sensor_gave_and_never_over_a_recording(tmp_path, sensor):
    out, naming = tmp_path / "out", ("--label", "push", "--person", "alice")
    radard("record", out, "--seconds", 2.5, "--note", "a desk", *naming, *settings(tmp_path, sensor))
    assert "--force" in radard("record", out, *settings(tmp_path, sensor), check=False).stderr
    absent = {"name": "desk", "driver": "serial", "device": tmp_path / "absent", **KEYS}
    assert radard("record", out, "--force", *settings(tmp_path, absent), check=False).returncode == 1
    recording = open_recording(out)
    assert (recording.format, recording.description) == (TAKE.format, "a desk")
    assert (recording.annotations, recording.tags["person"]) == (
        (Annotation(0, 2500, "push", True),),
        "alice",
    )
    np.testing.assert_array_equal(recording.samples[:], TAKE.samples[:2500])


def test_a_full_disk_ends_it_and_what_was_written_opens(tmp_path, sensor):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_001, 30_001))

    done = radard("record", tmp_path / "out", *settings(tmp_path, sensor), preexec_fn=small_disk, check=False)
    assert done.returncode == 1
    assert "s are saved" in done.stderr
    samples = open_recording(tmp_path / "out").samples[:]
    assert len(samples) > 3000
    np.testing.assert_array_equal(samples, TAKE.samples[: len(samples)])


def test_it_borrows_from_the_daemon_and_survives_any_ending(tmp_path, sensor):
    endings = {signal.SIGKILL: -signal.SIGKILL, signal.SIGTERM: 0}
    with Daemon(tmp_path, [sensor | {"speed": 5, "loop": True}]) as daemon:
        for ending, status in endings.items():
            data = tmp_path / f"{ending.name}.sigmf-data"
            with subprocess.Popen([*RADARD, "record", data], env=daemon.env) as record:
                try:
                    wait_until(lambda data=data: data.exists() and data.stat().st_size > 8000)
                finally:
                    record.send_signal(ending)
            assert record.returncode == status
            assert open_recording(data).duration_s > 1
