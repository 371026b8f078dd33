import fcntl
import os
import select
import socket
import subprocess
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from serial import rfc2217

from radard.errors import DeviceError, RadardError
from radard.stream import Gap
from radard_drivers import port as ports_module
from radard_drivers import serial_port
from radard_drivers.serial_port import SerialDriver, SerialSettings
from tests.rig.serial_board import SerialBoard, as_counts, encode

TIOCGEXCL = 0x80045440
COUNTS = np.column_stack([np.arange(100), -np.arange(100)])


def driver(device, **keys):
    return SerialDriver(
        SerialSettings(device=str(device), **{"sample_rate": 1000, "carrier_hz": 24e9} | keys)
    )


def read_counts(port, count):
    blocks = []
    while sum(map(len, blocks)) < count:
        blocks += [item for item in [port.read()] if not isinstance(item, Gap)]
    return as_counts(np.concatenate(blocks))


def test_a_board_may_be_absent_silent_unplugged_and_back(tmp_path):
    with SerialBoard(tmp_path / "port", plugged=False) as board:
        port = driver(board.path)
        with pytest.raises(DeviceError, match="is absent"):
            port.open()
        for _ in range(2):
            board.plug()
            with port:
                assert len(port.read()) == 0
                board.write(encode(COUNTS, "csv") + b"100,")
                np.testing.assert_array_equal(read_counts(port, 100), COUNTS)
                board.unplug()
                with pytest.raises(DeviceError, match="was lost"):
                    port.read()


def test_a_port_has_one_reader(tmp_path):
    with (
        SerialBoard(tmp_path / "port") as board,
        driver(board.path),
        pytest.raises(DeviceError, match="in use"),
    ):
        driver(board.path).open()


def test_the_kernel_keeps_other_programs_off_a_real_port(tmp_path, monkeypatch):
    def is_exclusive():
        return any(fcntl.ioctl(other_end, TIOCGEXCL, bytes(4)))

    with SerialBoard(tmp_path / "port") as board:
        other_end = os.open(board.path, os.O_RDWR | os.O_NOCTTY)
        with driver(board.path):
            assert not is_exclusive()
        monkeypatch.setattr(ports_module, "PSEUDO_TERMINAL_MAJORS", ())
        with driver(board.path):
            assert is_exclusive()
        assert not is_exclusive()
        os.close(other_end)


def test_another_reader_is_named_and_the_cable_is_not_blamed(tmp_path, monkeypatch):
    monkeypatch.setattr(ports_module, "LOOK_AGAIN_S", 0)
    with SerialBoard(tmp_path / "port") as board, driver(board.path) as port:
        other_end = os.open(board.path, os.O_RDONLY | os.O_NOCTTY)
        with subprocess.Popen(["sleep", "60"], stdin=other_end) as reader:
            try:
                for attempt in (port.read, driver(board.path).open):
                    with pytest.raises(DeviceError, match=rf"in use by sleep \(process {reader.pid}\)"):
                        attempt()
            finally:
                reader.kill()
                os.close(other_end)


def test_a_file_is_no_port(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(DeviceError, match="cannot be opened"):
        driver(tmp_path / "notes").open()


def test_a_url_is_read_like_a_port():
    server = socket.create_server(("127.0.0.1", 0))
    with server, driver(f"socket://127.0.0.1:{server.getsockname()[1]}") as port:
        with server.accept()[0] as board:
            board.sendall(encode(COUNTS, "csv"))
            np.testing.assert_array_equal(read_counts(port, 100), COUNTS)
        with pytest.raises(DeviceError, match="was lost"):
            read_counts(port, 1)


def test_a_gap_follows_what_waited_through_a_freeze(tmp_path):
    with SerialBoard(tmp_path / "port") as board, driver(board.path) as port:
        board.write(encode(COUNTS, "csv"))
        time.sleep(1.1)
        assert len(port.read()) == 100
        assert isinstance(port.read(), Gap)


@pytest.mark.realtime
def test_resting_between_reads_never_overflows_the_port(tmp_path):
    ramp = (np.arange(8000) + 20000).astype(np.complex64)[:, None] * (1 - 1j) / 32768
    with SerialBoard(tmp_path / "port", 4000) as board, driver(board.path, sample_rate=4000) as port:
        port.allow_delay(0.4)
        board.play(ramp)
        np.testing.assert_array_equal(read_counts(port, 8000), as_counts(ramp))


@pytest.mark.parametrize(
    ("device", "keys", "words"),
    [("/dev/null", {"sample_rate": None}, "sample_rate"), ("morse://x", {}, "URL")],
)
def test_wrong_settings_name_the_cure(device, keys, words):
    with pytest.raises(RadardError, match=words):
        driver(device, **keys)


def test_ports_are_listed_by_id_and_twins_by_path(tmp_path, monkeypatch):
    folders = (tmp_path / "by-id", tmp_path / "by-path")
    links = {"by-id/ftdi": 0, "by-id/ch340": 2, "by-path/usb-1": 0, "by-path/usb-2": 1, "by-path/usb-3": 2}
    for link, number in links.items():
        (tmp_path / link).parent.mkdir(exist_ok=True)
        (tmp_path / link).symlink_to(tmp_path / f"tty{number}")
    ports = [
        SimpleNamespace(
            device=str(tmp_path / f"tty{n}"),
            name=f"tty{n}",
            description="USB",
            vid=vid,
            pid=1,
            serial_number=None,
            interface=None,
            product=None,
        )
        for n, vid in enumerate([0x403, 0x1A86, 0x1A86, None])
    ]
    # The kernel keeps names for built-in ports that are not there.
    (tmp_path / "sys/tty3").mkdir(parents=True)
    (tmp_path / "sys/tty3/type").write_text("0\n")
    monkeypatch.setattr(ports_module, "TTY_FOLDER", tmp_path / "sys")
    monkeypatch.setattr(ports_module, "STABLE_NAME_FOLDERS", folders)
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)
    names = [device.name.removeprefix(f"{tmp_path}/") for device in SerialDriver.devices()]
    assert names == ["by-id/ftdi", "by-path/usb-2", "by-path/usb-3"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("runs_with", [False, True])
def test_a_board_that_rts_holds_in_reset_is_released_and_one_that_needs_it_gets_it(monkeypatch, runs_with):
    """A pseudo-terminal has no control lines, so this board is behind pyserial's own RFC 2217 server."""
    monkeypatch.setattr(serial_port, "HELD_S", 0.3)
    uart, boots_s = serial.serial_for_url("loop://"), 0.0 if not runs_with else 1.2

    def serve(server):
        for _ in range(1 + runs_with):
            with server.accept()[0] as link, suppress(ConnectionError):
                manager = rfc2217.PortManager(uart, SimpleNamespace(write=link.sendall))
                ready_s = time.monotonic() + boots_s
                while True:
                    if select.select([link], [], [], 0.02)[0]:
                        if not (received := link.recv(999)):
                            break
                        list(manager.filter(received))
                    elif uart.rts == uart.dtr == runs_with and time.monotonic() > ready_s:
                        link.sendall(encode(COUNTS, "csv"))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        port = driver(f"rfc2217://127.0.0.1:{server.getsockname()[1]}")
        if runs_with:
            with port:
                assert not any(len(port.read()) for _ in range(3))
        with port:
            assert any(isinstance(item := port.read(), np.ndarray) and len(item) for _ in range(20))


def test_an_address_with_no_server_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"cannot be reached \(Connection refused\); check the address"):
            driver(f"socket://127.0.0.1:{unused.getsockname()[1]}").open()
