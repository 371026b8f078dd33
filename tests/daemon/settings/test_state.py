import os
import stat

import pytest

from radard.daemon.settings import load_settings
from radard.daemon.settings.state import claim_folders, make_private_folder, unused_folders
from tests.rig.daemon import as_toml
from tests.rig.needs import radard


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def start(config, state_folder=None, **devices):
    """As the daemon does. Returns whose teaching each sensor has, and the unused folders."""
    tables = [{"name": name, "profile": "dual58", "device": device} for name, device in devices.items()]
    config.write_text(as_toml(tables, service={"state_folder": state_folder or "state"}))
    settings = load_settings(config)
    sensors = claim_folders(settings.path, settings.state_folder, settings.sensors)
    for sensor in sensors:
        assert sensor.folder.name == sensor.name
        if not (sensor.folder / "paused").exists():
            (sensor.folder / "paused").write_text(sensor.name)
    unused = unused_folders(settings.path, settings.state_folder, sensors)
    return [(each.folder / "paused").read_text() for each in sensors], [each.name for each in unused]


def test_a_renamed_sensor_keeps_its_folder_and_another_device_does_not_get_it(tmp_path):
    config = tmp_path / "radard.toml"
    start(config, desk="/dev/absent1", hall="/dev/absent2")
    assert start(config, Desk="/dev/absent3", porch="/dev/absent2") == (["desk", "hall"], [])
    assert start(config, Desk="/dev/absent3", shed="/dev/absent4") == (["desk", "shed"], ["porch"])
    assert f"no sensor uses {tmp_path / 'state' / 'porch'}" in radard("check", "--config", config).stdout


def test_a_folder_that_two_sensors_could_claim_goes_to_neither(tmp_path):
    config = tmp_path / "radard.toml"
    start(config, desk="/dev/absent1")
    assert start(config, left="/dev/absent1", right="/dev/absent1") == (["left", "right"], ["desk"])


def test_two_settings_files_that_share_a_state_folder_leave_each_other_alone(tmp_path):
    start(tmp_path / "one.toml", desk="/dev/absent1")
    assert start(tmp_path / "two.toml", hall="/dev/absent1") == (["hall"], [])


@pytest.mark.parametrize(("parent_mode", "mode"), [(0o755, 0o700), (0o2770, 0o2770)])
def test_a_private_folder_is_shared_only_with_a_services_group(tmp_path, parent_mode, mode):
    tmp_path.chmod(parent_mode)
    make_private_folder(tmp_path / "state" / "desk")
    assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.rglob("*")} == {mode}
