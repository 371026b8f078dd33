import gzip
import io
import json
import os
import stat
import tarfile
import zlib
from contextlib import suppress

import pytest

from radard.daemon.outputs.history.store import Filter, History
from radard.errors import RadardError
from radard.learning.teaching.teacher import Teacher
from radard.tools.backup import layout
from radard.tools.backup.restore import Restoration, unpacked
from tests.rig.daemon import Daemon, as_toml
from tests.rig.lessons import teach, toy_sensor
from tests.rig.needs import radard
from tests.rig.toy_gestures import ToyBoard, write_model

SENSOR = {"name": "desk", "driver": "simulate", "model": "taps"}


@pytest.mark.realtime
def test_everything_moves_to_a_new_computer_while_both_daemons_run(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    new.mkdir()
    model = write_model(old / "models/base.model", ("push", "pull"))
    teach(Teacher(toy_sensor(old / "radard-state", model)), "lamp", "wave")
    (old / "home/credstore").mkdir(parents=True)
    (old / "home/credstore/token").write_text("Authorization: one\n")
    (old / "headers").write_text("Authorization: two\n")
    (old / "lamp.sh").write_text("#!/bin/sh\ntouch lit\n")
    (old / "lamp.sh").chmod(0o755)
    actions = [
        {"gesture": "lamp", "command": ["./lamp.sh"]},
        {"gesture": "pull", "url": "http://127.0.0.1:9/", "headers_credential": "token"},
        {"gesture": "pull", "url": "http://127.0.0.1:9/", "headers_file": "headers"},
    ]
    archive = tmp_path / "backup.tar.gz"
    with ToyBoard(tmp_path, "desk") as board:
        sensor = board.sensor | {"model": "models/base.model"}
        with Daemon(old, [sensor], {"XDG_CONFIG_HOME": str(old / "home")}, action=actions) as daemon:
            daemon.control.switch_gesture("pull", False)
            board.hurry(["push"])
            daemon.wait_for(lambda: list(History(daemon.state_folder).entries(Filter(gesture="push"))))
            daemon.cli("backup", archive, "--config", daemon.config)
            assert "--force" in daemon.cli("backup", archive, "--config", daemon.config, check=False).stderr
        assert stat.S_IMODE(archive.stat().st_mode) == 0o600
        zmq = {"bind": daemon.address}
        with Daemon(new, [board.sensor], {"XDG_CONFIG_HOME": str(new / "home")}, zmq=zmq) as daemon:
            daemon.control.pause()
            before = daemon.config.read_bytes()
            refusal = daemon.cli("restore", archive, "--config", daemon.config, check=False).stderr
            assert f"would replace {daemon.config}, {daemon.state_folder / 'desk'}" in refusal
            assert (daemon.config.read_bytes(), (new / "headers").exists()) == (before, False)
            daemon.cli("restore", archive, "--config", daemon.config, "--force")
            status = daemon.control.status().sensors[0].status
            assert (status.paused, status.gestures_off, status.rebuilding) == (False, ("pull",), False)
            board.hurry(["wave"])
            daemon.wait_for((new / "lit").exists)
            assert len(list(History(daemon.state_folder).entries(Filter(gesture="push")))) == 1
    assert list(daemon.state_folder.glob("replaced-*/desk/paused"))
    for name in ("radard.toml", "headers", "home/credstore/token", "models/base.model"):
        assert (new / name).read_bytes() == (old / name).read_bytes()
        assert not (new / name).stat().st_mode & 0o077


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "radard.toml").write_text(as_toml([SENSOR]))
    (tmp_path / "radard-state/desk").mkdir(parents=True)
    (tmp_path / "radard-state/desk/paused").touch()
    nowhere = dict.fromkeys(("XDG_RUNTIME_DIR", "RUNTIME_DIRECTORY"), str(tmp_path / "radard-run"))
    radard("backup", tmp_path / "backup", "--config", tmp_path / "radard.toml", env=os.environ | nowhere)
    umask = os.umask(0o022)
    yield tmp_path / "backup"
    os.umask(umask)


def restore(archive, config):
    with unpacked(archive) as source:
        return Restoration(source, config).carry_out(overwrite=False)


def unzipped(content):
    with suppress(gzip.BadGzipFile, zlib.error, EOFError):
        return gzip.decompress(content)


def test_a_damaged_archive_restores_nothing_and_a_whole_one_may_be_restored_twice(archive, tmp_path):
    whole, config = archive.read_bytes(), tmp_path / "new/home.toml"
    places = range(len(whole))
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places]
    # Some flips do no damage: gzip keeps an idle name and time, and can spell a run of zeros in many ways.
    damaged = [each for each in flipped if unzipped(each) != unzipped(whole)]
    assert len(damaged) > len(whole) / 2
    for content in (b"settings", *damaged, *(whole[:at] for at in places)):
        archive.write_bytes(content)
        with pytest.raises(RadardError):
            restore(archive, config)
        assert not config.parent.exists()
    archive.write_bytes(whole)
    assert restore(archive, config) == restore(archive, config)
    assert (tmp_path / "new/home-state/desk/paused").exists()


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("sensors/desk/../../../outside", tarfile.REGTYPE, "points outside"),
        ("{tmp}/outside", tarfile.REGTYPE, "points outside"),
        ("sensors/desk/link", tarfile.SYMTYPE, "points outside"),
        ("files/mqtt.password_file", tarfile.REGTYPE, "has no place"),
        ("backup.json", tarfile.REGTYPE, "newer radard"),
    ],
)
def test_an_archive_that_radard_did_not_write_is_refused(tmp_path, name, kind, words):
    parts = {"backup.json": json.dumps({"version": 1}), "settings.toml": as_toml([SENSOR])}
    with tarfile.open(tmp_path / "odd", "w:gz") as odd:
        for each, text in (parts | {name: json.dumps({"version": 2})}).items():
            member = tarfile.TarInfo(each.format(tmp=tmp_path))
            member.type, member.linkname = kind if each == name else tarfile.REGTYPE, str(tmp_path)
            member.size = len(text) * member.isfile()
            odd.addfile(member, io.BytesIO(text.encode()))
    with pytest.raises(RadardError, match=words):
        restore(tmp_path / "odd", tmp_path / "new/radard.toml")
    assert [each.name for each in tmp_path.iterdir()] == ["odd"]


def test_what_root_restores_for_the_service_is_open_to_its_user_and_no_further(tmp_path, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can give files away")
    config, state, store = tmp_path / "etc/radard.toml", tmp_path / "lib", tmp_path / "credstore"
    for folder, owner, mode in ((config.parent, 0, 0o2750), (state, 123, 0o2770)):
        folder.mkdir()
        os.chown(folder, owner, 456)
        folder.chmod(mode)
    monkeypatch.setattr(layout, "SYSTEM_SETTINGS", config)
    monkeypatch.setattr(layout, "credential_stores", lambda: [None, store])
    mqtt = {"password_credential": "password", "ca_file": "tls/ca.pem"}
    source, umask = tmp_path / "unpacked", os.umask(0o022)
    for name in (
        "files/mqtt.password_credential",
        "files/mqtt.ca_file",
        "sensors/desk/examples/one",
        "settings.toml",
    ):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(as_toml([SENSOR], mqtt=mqtt, service={"state_folder": state}))
        (source / name).chmod(0o600)
    try:
        Restoration(source, config).carry_out(overwrite=False)
    finally:
        os.umask(umask)
    for path, expected in {
        config: (0, 456, 0o640),
        config.parent / "tls": (0, 456, 0o750),
        config.parent / "tls/ca.pem": (0, 456, 0o640),
        store / "password": (0, 0, 0o600),
        state / "desk/examples": (123, 456, 0o2770),
        state / "desk/examples/one": (123, 456, 0o660),
    }.items():
        assert (path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == expected, path
