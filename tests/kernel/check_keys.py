"""The real daemon against a real kernel's uinput and USB gadget. Run by scripts/check-keys.

dummy_hcd plugs the gadget into the same kernel, whose own USB HID driver is then the host.
"""

import os
import re
import select
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import libevdev
import pytest

from radard.daemon.outputs.actions.key_names import KEYS
from radard.daemon.outputs.actions.keyboard import GadgetKeyboard
from radard.daemon.outputs.actions.settings import ActionSettings, KeyboardSettings
from radard.errors import RadardError
from tests.rig.daemon import Daemon
from tests.rig.needs import ROOT
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.skipif("RADARD_EMULATED" not in os.environ, reason="it changes the machine")

INPUT_EVENT = struct.Struct("llHHi")
AUTOREPEAT = 2
ACTIONS = [
    {"gesture": "push", "key": "ctrl+space", "max_delay_s": 60},
    {"name": "click", "on": "gave_up", "click": "right"},
    {"name": "scroll", "on": "dial", "scroll": "down"},
    {"name": "hold", "on": "gave_up", "key": "f13", "hold_s": 5},
]
COMBINATION = {("KEY_LEFTCTRL", 1), ("KEY_SPACE", 1), ("KEY_SPACE", 0), ("KEY_LEFTCTRL", 0)}


def sh(script):
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


class Desktop:
    """Reads radard's input devices, as a desktop would."""

    def __init__(self, count):
        def nodes():
            found = re.findall(
                r'Name="radard.*?(event\d+)', Path("/proc/bus/input/devices").read_text(), re.S
            )
            return len(found) == count and [f"/dev/input/{each}" for each in found]

        self.nodes = wait_until(nodes, 120)
        sh("udevadm settle")
        self._descriptors = [os.open(node, os.O_RDONLY) for node in self.nodes]

    def events(self, wait_s=60):
        found = []
        while ready := select.select(self._descriptors, [], [], 1.5 if found else wait_s)[0]:
            *_, kind, code, value = INPUT_EVENT.unpack(os.read(ready[0], INPUT_EVENT.size))
            name = libevdev.evbit(kind, code).name
            if re.fullmatch(r"(KEY|BTN)_.*|REL_WHEEL", name) and value != AUTOREPEAT:
                found.append((name, value))
        return found


@pytest.fixture(scope="module", autouse=True)
def machine():
    for rules in ("70-radard-keys.rules", "70-radard-usb-keyboard.rules"):
        shutil.copy(ROOT / "systemd/keys" / rules, "/etc/udev/rules.d")
    sh("groupadd --system radard-keys; /lib/systemd/systemd-udevd --daemon >/dev/null")
    sh("modprobe --all evdev uinput dummy_hcd usbhid hid_generic configfs")
    sh(f"mount -t configfs none /sys/kernel/config; {ROOT}/scripts/usb-keyboard start; udevadm settle")


def try_each_action(folder, devices, **tables):
    """No sensor is plugged in, since an emulated processor cannot keep up with one."""
    sensor = {"name": "desk", "profile": "dual58", "device": folder / "absent"}
    daemon = Daemon(folder, [sensor], action=ACTIONS, **tables)
    daemon.launch()
    daemon.wait_for(lambda: "has started" in daemon.log, 300)
    desktop = Desktop(devices)
    tags = "".join(sh(f"udevadm info {node}") for node in desktop.nodes)
    assert "ID_INPUT_KEYBOARD=1" in tags
    assert "ID_INPUT_MOUSE=1" in tags
    daemon.control.try_action("1")
    events = desktop.events()
    assert (set(events), len(events), events[0]) == (COMBINATION, 4, ("KEY_LEFTCTRL", 1))
    daemon.control.try_action("click")
    daemon.control.try_action("scroll")
    assert desktop.events() == [("BTN_RIGHT", 1), ("BTN_RIGHT", 0), ("REL_WHEEL", -1)]
    return daemon, desktop


def test_the_rules_give_the_devices_to_the_group():
    assert sh("stat -c %a%G /dev/uinput /dev/hidg0 /dev/hidg1").split() == ["660radard-keys"] * 3


def test_every_key_reaches_a_usb_host_under_its_name(tmp_path):
    keyboard, desktop = GadgetKeyboard(KeyboardSettings(gadget="/dev/hidg0"), tmp_path), Desktop(2)
    keyboard.connect(ActionSettings(gesture="a", key="a"))
    # The kernel keeps sysrq for itself.
    keys = [key for name, key in KEYS.items() if key.usage and name != "sysrq"]
    events = []
    for at in range(0, len(keys), 5):
        for key in keys[at : at + 5]:
            keyboard.press([key], 0.02)
        events += desktop.events()
    keyboard.close()
    assert events == [(key.evdev, value) for key in keys for value in (1, 0)]


def test_the_daemon_types_on_a_usb_host_and_a_host_that_was_away_gets_nothing_stale(tmp_path):
    daemon, _ = try_each_action(tmp_path, 2, keyboard={"gadget": "/dev/hidg0", "mouse_gadget": "/dev/hidg1"})
    (port,) = Path("/sys/bus/usb/drivers/usb").glob("*-1")
    interfaces = sorted(each.name for each in port.glob("*:1.*"))
    usbhid = Path("/sys/bus/usb/drivers/usbhid")
    absences = [
        # It is plugged in, and collects nothing.
        (f"echo {interfaces[0]} >{usbhid}/unbind", f"echo {interfaces[0]} >{usbhid}/bind"),
        # The gadget loses its configuration, as it does when it is unplugged.
        (f"echo 0 >{port}/authorized", f"echo 1 >{port}/authorized"),
    ]
    for leave, come_back in absences:
        sh(f"{leave}; sleep 2")
        with pytest.raises(RadardError, match="asleep or unplugged"):
            daemon.control.try_action("1")
        sh(come_back)
        desktop = Desktop(2)
        assert desktop.events(3) == []
        daemon.control.try_action("1")
        assert set(desktop.events()) == COMBINATION
    daemon.__exit__()


def test_the_gadget_can_be_removed():
    sh(f"{ROOT}/scripts/usb-keyboard stop")
    assert not Path("/dev/hidg0").exists()


def test_the_daemon_types_through_uinput_and_killing_it_leaves_no_key_down(tmp_path):
    daemon, desktop = try_each_action(tmp_path, 1)
    with ThreadPoolExecutor() as pool:
        pool.submit(daemon.control.try_action, "hold")
        assert desktop.events() == [("KEY_F13", 1)]
        daemon.kill()
    # The kernel releases the keys of a device that it removes.
    wait_until(lambda: not Path(desktop.nodes[0]).exists())
