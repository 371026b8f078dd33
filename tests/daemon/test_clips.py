import json
import subprocess

import pytest

from radard.daemon.sensors.clip_keeper import make_room
from radard.errors import RadardError
from radard.recordings.reader import open_recording
from tests.rig.daemon import Daemon
from tests.rig.needs import lacking, program, radard
from tests.rig.toy_gestures import perform


@pytest.mark.realtime
def test_a_clip_replays_to_the_same_result(tmp_path, board):
    with Daemon(tmp_path, [board.sensor | {"gestures": ["push", "wave"]}]) as daemon:
        folder = daemon.state_folder / "desk" / "clips"
        board.hurry(["wave"])
        daemon.wait_gestures(1)
        assert daemon.control.keep_clips(True).sensors[0].status.keeping_clips
        board.hurry(["push", "pull"])
        daemon.wait_for(lambda: len(list(folder.glob("*.sigmf-meta"))) == 2)
    kept = []
    for path in sorted(folder.glob("*.sigmf-meta")):
        clip = open_recording(path)
        printed = radard("replay", path, "--model", board.sensor["model"], "--json").stdout.splitlines()
        marked_s = clip.annotations[0].start / 1000
        (found,) = (each for each in map(json.loads, printed) if abs(each["start_s"] - marked_s) < 0.05)
        assert found["gesture"] == clip.tags["gesture"]
        kept.append((clip.tags["gesture"], clip.tags.get("reason"), clip.annotations[0].label))
    assert kept == [("push", None, "push"), ("pull", "disabled", None)]


@pytest.mark.realtime
def test_a_lost_sample_does_not_cut_a_clip_short(tmp_path, board):
    push = perform(["push"])
    lost = push.annotations[0].start + 250
    with Daemon(tmp_path, [board.sensor | {"keep_clips": True}]) as daemon:
        daemon.wait_state("no_data")
        board.play(push.samples[:lost], rate_hz=3000)
        board.wait()
        board.sent_samples += 1
        board.play(push.samples[lost + 1 :], rate_hz=3000)
        (path,) = daemon.wait_for(lambda: list(daemon.state_folder.glob("desk/clips/*.sigmf-meta")))
        assert daemon.control.status().sensors[0].status.counters.lost_samples == 1
    (mark,) = open_recording(path).annotations
    assert (mark.start, mark.stop) == pytest.approx((lost - 250, lost + 250), abs=80)


@pytest.mark.realtime
def test_a_full_disk_gives_one_warning_and_gestures_go_on(tmp_path, board):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = f'mount -t tmpfs -o size=100k none "{disk}" && exec "$@"'
    on_small_disk = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        lacking("a private tmpfs cannot be mounted")
    sensor = board.sensor | {"keep_clips": True}
    with Daemon(tmp_path, [sensor], prefix=on_small_disk, service={"state_folder": disk}) as daemon:
        board.hurry(["push", "pull", "wave"] * 2)
        assert daemon.wait_gestures(6) == ["push", "pull", "wave"] * 2
        assert "is full" in daemon.wait_for(lambda: daemon.status()["warning"])
    assert daemon.log.count("clips are not being kept") == 1


def test_the_cap_takes_the_oldest_of_the_larger_kind_and_nothing_else(tmp_path):
    stems = [f"20260101T00000{n}.000Z-1-{kind}" for n, kind in enumerate(["gesture"] + ["rejected"] * 3)]
    for stem in [*stems, "mine"]:
        (tmp_path / f"{stem}.sigmf-data").write_bytes(bytes(100_000))
        (tmp_path / f"{stem}.sigmf-meta").write_bytes(bytes(100))
    make_room(tmp_path, 100_000, 320_000)
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted([stems[0], stems[3], "mine"] * 2)
    with pytest.raises(RadardError, match="clips_max_mb"):
        make_room(tmp_path, 100_000, 50_000)
