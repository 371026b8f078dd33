"""The installer and the shipped unit under a real systemd, as one story. Run by scripts/check-systemd."""

import json
import os
import re
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from tests.rig.broker import HOST, Broker
from tests.rig.radar_boards import A121Server, Kld7Module
from tests.rig.real_taps import first_gestures
from tests.rig.room import Room, hiss
from tests.rig.serial_board import SerialBoard
from tests.rig.sound_server import SoundServer
from tests.rig.waiting import wait_until

OFFLINE = "PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/given/wheels"
INSTALL = f"{OFFLINE} /srv/given/source/scripts/install"
SETTINGS = "/etc/radard/radard.toml"
PASSWORD = "open sesame"
SENSORS = """
[[sensor]]
name = "board"
driver = "serial"
device = "/dev/radar"
sample_rate = 1000
carrier_hz = 60.5e9
model = "/var/lib/radard/taps.model"

[[sensor]]
name = "card"
driver = "soundcard"
device = "radar"
carrier_hz = 60.5e9
model = "/var/lib/radard/taps.model"
"""
# The running daemon adds to its history.
USERS_FILES = (
    "find /etc/radard /var/lib/radard -type f ! -name 'history.db*'"
    " -exec sh -c 'stat -c %a%U%G%Y $0; sha256sum $0' {} ';'"
)


def as_user(name, script):
    return f"setpriv --reuid={name} --regid={name} --init-groups sh -ec 'umask 022; {script}'"


@pytest.fixture(scope="module")
def broker(machine, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker"), login=("radard", PASSWORD)) as running:
        yield running


@pytest.fixture(scope="module")
def sound(machine, tmp_path_factory):
    with SoundServer(tmp_path_factory.mktemp("sound")) as server:
        server.room = Room(server)
        os.link(server.variables["PULSE_SERVER"].removeprefix("unix:"), machine.given / "pulse")
        machine.write("/srv/asound.conf", Path(server.variables["ALSA_CONFIG_PATH"]).read_text())
        # The only addition to the shipped unit: where the stand-in for a sound card is.
        machine.write(
            "/etc/systemd/system/radard.service.d/sound.conf",
            "[Service]\nEnvironment=PULSE_SERVER=unix:/srv/given/pulse ALSA_CONFIG_PATH=/srv/asound.conf\n"
            "Environment=PULSE_COOKIE=/tmp/cookie\n",
        )
        machine.run("systemctl daemon-reload")
        yield server


@pytest.fixture
def board(machine, tmp_path):
    """Its bytes are passed on to a port inside, which only the group dialout may open."""
    relay = machine.command("exec socat -u STDIN PTY,link=/dev/radar,raw,echo=0,group=dialout,mode=660")
    with SerialBoard(tmp_path / "port") as plugged:
        port = os.open(plugged.path, os.O_RDONLY | os.O_NOCTTY)
        process = subprocess.Popen(relay, stdin=port, stderr=subprocess.DEVNULL)
        os.close(port)
        yield plugged
    process.wait()


def test_a_first_install_enables_the_service_and_says_what_is_next(machine):
    said = machine.output(f"umask 077; {INSTALL}")
    assert "radard init" in said
    assert (machine.show("UnitFileState"), machine.show("ActiveState")) == ("enabled", "inactive")
    assert machine.output("ls -A /etc/radard") == ""
    machine.run("useradd -U -G radard ann; useradd -U -G radard bob; useradd -U eve")
    assert machine.output(as_user("eve", "radard --version")).startswith("radard ")
    print(machine.output("systemd-analyze security --threshold=25 radard").splitlines()[-1])


def test_the_documented_first_steps_work(machine):
    machine.run(f"radard init --config {SETTINGS} --driver simulate; systemctl start radard")
    wait_until(lambda: machine.run(as_user("ann", "radard status"), check=False).returncode == 0)
    machine.run("systemctl stop radard")


def test_two_members_teach_and_record_while_it_runs(machine):
    machine.run("systemctl start radard")
    machine.run(as_user("ann", "umask 077; radard teach lamp --count 3 --yes"))
    machine.run(as_user("bob", "umask 077; radard gestures rename lamp light; radard record /tmp/take -s 1"))
    assert "light" in machine.output(as_user("ann", "radard status"))
    assert "adduser" in machine.run(as_user("eve", "radard teach lamp"), check=False).stderr
    machine.run("systemctl stop radard; rm -r /var/lib/radard/desk")


def ask_page(said, with_token=True):
    """The status of the reply, from the page whose address `radard ui` printed."""
    origin, token = re.search(r"(http://[^/]+)/\?token=(\S+)", said).groups()
    headers = {"Origin": origin, "Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {token}"} if with_token else {}
    request = urllib.request.Request(f"{origin}/api/sensors", b"{}", headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_page_needs_no_terminal_and_is_for_the_group_alone(machine):
    machine.run("systemctl start radard")
    said = machine.output(as_user("ann", "radard ui"))
    assert (ask_page(said), ask_page(said, with_token=False)) == (200, 403)
    assert "token=" not in machine.run(as_user("eve", "radard ui"), check=False).stdout
    machine.run("systemctl stop radard-ui.service")
    machine.run(as_user("ann", "radard status"))
    machine.run("systemctl stop radard")


def test_sonar_and_both_boards_work_inside_the_unit(machine, sound):
    noise = (hiss(200_000, 0.01) + 1j * hiss(200_000, 0.01, 1)).astype(np.complex64)
    with sound.room as room, A121Server() as a121, Kld7Module(None, noise, paced=True) as kld7:
        tables = [("sonar", "default"), ("a121", a121.device), ("kld7", kld7.device)]
        sensors = (
            f"[[sensor]]\nname = '{kind}'\ndriver = '{kind}'\ndevice = '{device}'\n"
            for kind, device in tables
        )
        machine.write(SETTINGS, "".join(sensors))
        machine.run("systemctl start radard")
        wait_until(lambda: machine.run(as_user("ann", "radard status"), check=False).returncode == 0, 60)
        assert room.level
        machine.run("systemctl stop radard; rm -r /var/lib/radard/{sonar,a121,kld7}")
        wait_until(lambda: not room.level)


def test_bad_settings_stop_it_with_a_reason_and_no_loop(machine):
    machine.write(SETTINGS, "[[sensor]]\nname = 'desk'\nprofil = 'cw25'\n")
    assert machine.run("systemctl start radard", check=False).returncode
    assert machine.show("ActiveState") == "failed"
    wait_until(lambda: "did you mean 'profile'" in machine.journal())


def test_it_starts_with_a_sensor_absent_and_logs_in_with_a_credential(machine, broker, sound):
    mqtt = f"[mqtt]\nhost = '{HOST}'\nport = {broker.port}\nnode = 'kitchen'\nusername = 'radard'\n"
    machine.write(SETTINGS, f"{mqtt}password_credential = 'radard.mqtt-password'\n{SENSORS}")
    machine.run(as_user("ann", "cat /srv/given/taps.model >/var/lib/radard/taps.model"))
    assert "no credential" in machine.run("radard check", check=False).stderr
    machine.run("systemctl start radard")
    wait_until(lambda: "no credential" in machine.show("StatusText"))
    machine.run("systemctl stop radard")
    machine.run("install -d -m 700 /etc/credstore; cat >/etc/credstore/radard.mqtt-password", text=PASSWORD)
    assert "credential" not in machine.output("radard check")
    assert "with sudo" in machine.output(as_user("ann", "radard check"))
    watcher = broker.watch()
    machine.run("systemctl start radard")
    assert machine.output(f"stat -c %U /proc/{machine.show('MainPID')}") == "radard"
    wait_until(lambda: "/dev/radar is absent" in machine.show("StatusText"))
    wait_until(lambda: watcher.payloads("radard/kitchen/availability") == [b"online"])


def test_real_gestures_come_through_a_serial_port_and_a_sound_card(machine, broker, sound, board):
    samples, labels = first_gestures(6)
    watcher = broker.watch()
    machine.run("systemd-run --uid=eve sh -c 'radard listen --json >/tmp/heard'")
    wait_until(lambda: machine.output("ss -Htn state established dport = :5556"))
    wait_until(lambda: "is absent" not in machine.show("StatusText"))
    board.play(samples)
    sound.play(samples, 1000).wait()
    board.wait()

    wait_until(lambda: "board: no data" in machine.show("StatusText"))
    print(machine.output(as_user("ann", "radard status || true")))
    heard = [json.loads(line) for line in machine.output("cat /tmp/heard").splitlines()]
    for sensor in ("board", "card"):
        assert [event["gesture"] for event in heard if event["sensor"] == sensor] == labels
        assert [event["gesture"] for event in watcher.objects(f"radard/kitchen/{sensor}/gesture/+")] == labels


def test_the_group_may_control_it_and_share_files_and_others_may_not(machine):
    machine.run(as_user("ann", "radard pause; radard resume"))
    machine.run(as_user("ann", "mkdir -p /var/lib/radard/board/notes; echo a >/var/lib/radard/board/notes/a"))
    for user in ("bob", "radard"):
        machine.run(as_user(user, "cd /var/lib/radard/board/notes; echo b >>a; mv a b; mv b a"))
    assert "adduser" in machine.run(as_user("eve", "radard pause"), check=False).stderr
    for user, script in [
        ("eve", "ls /var/lib/radard"),
        ("ann", f"touch {SETTINGS}"),
        ("ann", "ls /etc/credstore"),
    ]:
        assert "Permission denied" in machine.run(as_user(user, script), check=False).stderr


def test_reload_keeps_the_process_and_refuses_bad_settings(machine, broker):
    pid, good = machine.show("MainPID"), machine.output(f"cat {SETTINGS}")
    watcher = broker.watch()
    machine.write(SETTINGS, f"{good}\nsensitivty = 1\n")
    assert machine.run("systemctl reload radard", check=False).returncode
    wait_until(lambda: "did you mean 'sensitivity'" in machine.journal())
    for gestures, reload in [(["tap_in"], "systemctl reload radard"), (["wiggle"], f"kill -HUP {pid}")]:
        machine.write(SETTINGS, f"{good}\ngestures = {gestures}\n")
        machine.run(reload)
        wait_until(
            lambda only=gestures: only in [each["event_types"] for each in watcher.objects("+/event/#")]
        )
    wait_until(lambda: machine.show("ActiveState") == "active")
    assert machine.show("MainPID") == pid
    assert watcher.payloads("radard/kitchen/availability") == [b"online"]


def test_the_watchdog_restarts_a_frozen_daemon(machine, broker):
    assert machine.show("NRestarts") == "0"
    watcher, pid = broker.watch(), machine.show("MainPID")
    machine.run(f"kill -STOP {pid}")
    wait_until(
        lambda: watcher.payloads("radard/kitchen/availability") == [b"online", b"offline", b"online"], 60
    )
    wait_until(lambda: machine.show("ActiveState") == "active")
    assert machine.show("NRestarts") == "1"
    assert "Watchdog timeout" in machine.journal()


def test_it_stops_within_2_s_even_with_the_sound_server_and_the_broker_frozen(machine, broker, sound):
    sound.freeze()
    broker.freeze()
    machine.run("systemctl stop radard")
    sound.thaw()
    broker.thaw()
    began_us, ended_us = (
        int(machine.show(f"{name}TimestampMonotonic")) for name in ("ActiveExit", "InactiveEnter")
    )
    print(f"stopped in {(ended_us - began_us) / 1e6:.2f} s")
    assert ended_us - began_us < 2e6
    assert machine.show("Result") == "success"


def test_only_sound_cards_and_serial_ports_can_be_opened(machine):
    # No hardware has these numbers, so an open that the unit lets through finds nothing there.
    nodes = {
        "snd": (116, "audio"),
        "usb": (188, "dialout"),
        "acm": (166, "dialout"),
        "other": (60, "dialout"),
    }
    nodes |= {"uart": (4, "dialout"), "ama": (204, "dialout")}
    for name, (major, group) in nodes.items():
        machine.run(f"mknod -m 660 /dev/try-{name} c {major} 100000; chgrp {group} /dev/try-{name}")
    extra = "/etc/systemd/system/radard.service.d/try.conf"
    machine.write(extra, "[Service]\nExecStartPre=-/bin/sh -c 'cat /dev/try-*'\n")
    machine.run(f"systemctl daemon-reload; systemctl start radard; rm {extra}; systemctl daemon-reload")
    said = [line for line in machine.journal().splitlines() if line.startswith("cat: ")]
    assert len(said) == len(nodes)
    assert [line for line in said if "No such device" not in line] == [
        "cat: /dev/try-other: Operation not permitted"
    ]


def upgrade(machine, change, prefix=""):
    """From a changed copy of the source. With no extras and no bytecode, which only saves time."""
    machine.run(f"rm -rf /tmp/next; cp -r /srv/given/source /tmp/next; cd /tmp/next; {change}")
    before = machine.output(USERS_FILES)
    done = machine.run(
        f"{OFFLINE} PIP_COMPILE=no {prefix} /tmp/next/scripts/install --extras ''", check=False
    )
    assert machine.output(USERS_FILES) == before
    assert machine.show("ActiveState") == "active"
    assert len(machine.output("ls /opt/radard/releases").split()) == 1
    return done


def in_the_service(code):
    return f"echo 'import os, signal\nif \"NOTIFY_SOCKET\" in os.environ: {code}' >>radard/__init__.py"


@pytest.mark.parametrize(
    "change",
    [
        """sed -i 's/^dependencies = ./&"numpy<1",/' pyproject.toml""",
        in_the_service('raise SystemExit("cannot start")'),
        in_the_service("signal.alarm(4)"),
    ],
    ids=["cannot be built", "cannot start", "dies soon"],
)
def test_a_failed_upgrade_leaves_the_old_version_working(machine, change):
    installed = "readlink /opt/radard/current; cat /etc/systemd/system/radard.service"
    before = machine.output(installed)
    done = upgrade(machine, f"echo '# changed' >>systemd/radard.service; {change}")
    assert done.returncode
    assert "the old version is still in place" in done.stderr
    assert machine.output(installed) == before
    machine.run(as_user("ann", "radard resume"))


def test_ctrl_c_leaves_the_old_version_working(machine):
    assert "the old version is still in place" in upgrade(machine, "true", "timeout --signal=INT 2").stderr


def test_an_upgrade_runs_the_new_version(machine, broker):
    done = upgrade(machine, """sed -i 's/^__version__ = .*/__version__ = "99.0"/' radard/__init__.py""")
    assert done.returncode == 0, done.stderr
    assert machine.output("radard --version") == "radard 99.0"
    assert {each["origin"]["sw_version"] for each in broker.watch().objects("homeassistant/#")} == {"99.0"}


def test_keys_are_granted_only_when_asked(machine):
    """There is no udev in here, so its part is done by hand. scripts/check-keys tries the rules."""
    settings = machine.output(f"cat {SETTINGS}")
    # No driver has this number, so an open that the unit lets through finds nothing there.
    machine.run("mknod -m 600 /dev/uinput c 60 100000")
    machine.write(SETTINGS, f"{settings}\n[[action]]\non = 'gesture'\nkey = 'space'\n")
    assert "install --keys" in machine.run("radard check", check=False).stderr
    machine.write("/tmp/tools/modprobe", "#!/bin/sh\n")
    machine.write("/tmp/tools/udevadm", "#!/bin/sh\nchgrp radard-keys /dev/uinput; chmod 660 /dev/uinput\n")
    machine.run(
        f"chmod +x /tmp/tools/*; PATH=/tmp/tools:$PATH PIP_COMPILE=no {INSTALL} --keys --usb-keyboard"
    )
    assert "No such device" in machine.run("radard trigger 1", check=False).stderr
    assert machine.output("systemctl is-enabled radard-usb-keyboard") == "enabled"
    assert len(machine.output("ls /etc/udev/rules.d/*radard*").split()) == 2
    machine.write(SETTINGS, settings)


def test_removal_keeps_the_users_files_and_the_log_kept_no_secret(machine):
    before = machine.output(USERS_FILES)
    machine.run(f"{INSTALL} --remove; {INSTALL} --remove")
    assert machine.output(USERS_FILES) == before
    assert (
        machine.output("find /opt /usr/local/bin /etc/systemd/system -name radard -o -name 'radard[.-]*[et]'")
        == ""
    )
    assert machine.show("ActiveState") == "inactive"
    assert PASSWORD not in machine.journal()
    assert machine.output("find /etc -name '*radard*key*'") == ""


def test_the_documented_backup_restores_on_a_new_machine(machine):
    before = machine.output(USERS_FILES)
    machine.run(
        "tar -C / -czf /tmp/backup.tar.gz etc/radard var/lib/radard; rm -r /etc/radard /var/lib/radard"
    )
    machine.run(f"PIP_COMPILE=no {INSTALL} --extras ''")
    machine.run("tar -C / -xzf /tmp/backup.tar.gz; systemctl start radard")
    assert sorted(machine.output(USERS_FILES).split()) == sorted(before.split())
    machine.run(as_user("ann", "radard pause; touch /var/lib/radard/board/notes/c"))
    machine.run(as_user("bob", "echo b >>/var/lib/radard/board/notes/c"))


def test_a_desktop_user_installs_a_sonar_without_root(machine, sound):
    machine.run(f"{INSTALL} --remove; install -d -o eve -m 700 /tmp/eve /run/eve")
    # As a login would give them. The last three are where the stand-in for the desktop's sound is.
    session = (
        "HOME=/tmp/eve XDG_RUNTIME_DIR=/run/eve"
        " PULSE_SERVER=unix:/srv/given/pulse ALSA_CONFIG_PATH=/srv/asound.conf PULSE_COOKIE=/tmp/eve/cookie"
    )
    machine.run(
        f"systemd-run --uid=eve -p Type=notify -p Delegate=yes env {session} /lib/systemd/systemd --user"
    )

    def as_eve(script, **options):
        return machine.run(
            as_user("eve", f"export {session}; cd; PATH=$HOME/.local/bin:$PATH; {script}"), **options
        )

    said = as_eve(f"PIP_COMPILE=no {INSTALL} --user --extras ui").stdout
    init, start = (line.strip() for line in said.splitlines() if line.startswith("  "))
    assert "systemctl --user restart radard" in as_eve(init).stdout
    action = '[[action]]\non = "gesture"\ncommand = ["sh", "-c", "echo $DISPLAY >display"]\n'
    as_eve("cat >>.config/radard/radard.toml", text=action)
    with sound.room as room:
        as_eve(start)
        # As a desktop does, after the service has started.
        as_eve("systemctl --user set-environment DISPLAY=:7; radard trigger 1")
        assert machine.output("cat /tmp/eve/.config/radard/display") == ":7"
        wait_until(lambda: as_eve("radard status", check=False).returncode == 0, 60)
        assert room.level
        assert ask_page(as_eve("radard ui").stdout) == 200
        as_eve(f"{INSTALL} --user --remove")
        wait_until(lambda: not room.level)
    assert machine.output(
        "cd /tmp/eve; find .local/bin .config/systemd ! -type d; ls .config/radard/*.toml"
    ) == (".config/radard/radard.toml")
