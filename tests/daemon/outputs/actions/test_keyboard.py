"""The USB gadget's side. tests/kernel tries uinput, and a real gadget, under qemu."""

import fcntl
import os
import select
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.daemon.outputs.actions import keyboard
from radard.daemon.outputs.actions.key_names import ALIASES, KEYS, parse_keys
from tests.rig.needs import lacking
from tests.rig.waiting import wait_until

UP = bytes(8)
SPACE = bytes([0, 0, 0x2C, 0, 0, 0, 0, 0])


class UsbHost:
    """A pipe of one page is not writable until it has been read, just as /dev/hidg0."""

    def __init__(self, path):
        os.mkfifo(path)
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(self.descriptor, fcntl.F_SETPIPE_SZ, 1)

    def collect(self, until=None):
        """Reports, up to that one or else until it is quiet."""
        reports = []
        while until not in reports and select.select([self.descriptor], [], [], 30 if until else 0.5)[0]:
            if not (report := os.read(self.descriptor, 64)):
                break
            reports.append(report)
        return reports


@pytest.fixture
def host(tmp_path):
    host = UsbHost(tmp_path / "hid")
    yield host
    with suppress(OSError):
        os.close(host.descriptor)


def reports_in(path, size):
    content = path.read_bytes()
    assert not any(content[-size:])
    return [list(report) for at in range(0, len(content), size) if any(report := content[at : at + size])]


def test_keys_clicks_and_the_dial_become_boot_reports(start, tmp_path):
    for name in ("hid", "mouse"):
        (tmp_path / name).touch()
    actions = start(
        {"gesture": "a", "key": "T + Ctrl+ALT"},
        {"gesture": "b", "click": "right"},
        {"on": "dial", "scroll": "down"},
        gadget="hid",
        mouse_gadget="mouse",
    )
    for name in "ab":
        actions.gesture(name)
        actions.settle()
    actions.dial(0, phase="start")
    actions.dial(3)
    actions.settle()
    assert reports_in(tmp_path / "hid", 8) == [[0b101, 0, 0x17, 0, 0, 0, 0, 0]]
    assert reports_in(tmp_path / "mouse", 4) == [[2, 0, 0, 0], [0, 0, 0, 256 - 3]]


def test_a_sleeping_host_gets_no_stale_key(start, host):
    actions = start({"on": "gesture", "key": "space"}, gadget="hid")
    for _ in range(2):
        assert "asleep or unplugged" in actions.attempt()
    assert host.collect() == [UP]
    actions.gesture()
    assert host.collect(until=SPACE) + host.collect() == [UP, UP, SPACE, UP]


def test_a_host_that_falls_asleep_with_a_key_on_its_way_gets_the_release(start, host):
    actions = start({"on": "gesture", "key": "space"}, gadget="hid")
    host.collect(until=UP)
    actions.gesture()
    for _ in range(keyboard.PROBE_REPORTS):
        host.collect(until=UP)
    assert "asleep" in wait_until(lambda: actions.failures)[0][1]
    assert host.collect() == [SPACE, UP]


def test_a_held_key_comes_up_when_the_daemon_stops(start, host):
    actions = start({"on": "gesture", "key": "space", "hold_s": 5}, gadget="hid")
    actions.gesture()
    host.collect(until=SPACE)
    actions.reload()
    assert host.collect() == [UP]


def test_a_gadget_that_appears_later_is_used(start, tmp_path):
    actions = start({"on": "gesture", "key": "space"}, gadget="hid")
    assert "install --usb-keyboard" in actions.runner.status().problem
    (tmp_path / "hid").touch()
    actions.gesture()
    wait_until(lambda: SPACE in (tmp_path / "hid").read_bytes())


def test_without_uinput_the_cure_is_named(start, tmp_path, monkeypatch):
    monkeypatch.setattr(keyboard, "UINPUT", tmp_path / "uinput")
    assert (
        "does not exist; run `sudo scripts/install --keys`" in start({"on": "gesture", "key": "a"}).attempt()
    )


def test_the_kernel_knows_every_key():
    try:
        import libevdev
    except OSError:
        lacking("libevdev2 is not installed")
    assert [key for key in KEYS.values() if not libevdev.evbit(key.evdev)] == []


@given(st.lists(st.sampled_from([*KEYS, *ALIASES]) | st.text(max_size=4), max_size=9))
def test_any_text_gives_keys_that_fit_a_report_or_a_refusal(names):
    with suppress(ValueError):
        keys = parse_keys("+".join(names))
        assert len(set(keys)) == len(keys) > 0
        assert sum((key.usage or 0) < 0xE0 for key in keys) <= 6
