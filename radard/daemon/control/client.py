"""Finds a running daemon, and sends it commands."""

import logging
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from radard.daemon.control import protocol
from radard.daemon.control.address import find_sockets, service_is_closed_to_us
from radard.daemon.control.protocol import DaemonReport, Refusal, Reply, Request
from radard.daemon.settings.loader import FILE_NAME, SYSTEM_SETTINGS
from radard.errors import RadardError
from radard.recognition.sensitivity import check_sensitivity
from radard.recordings.recording import Recording

ANSWER_TIMEOUT_S = 5.0
LOADING_TIMEOUT_S = 60.0
ACTION_TIMEOUT_S = 65.0
NOT_IN_GROUP = "only the group radard may use the service; run `sudo adduser $USER radard` and log in again"

ReplyT = TypeVar("ReplyT", bound=Reply)


class NotRunningError(RadardError):
    """No daemon was found."""


class Connection:
    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(ANSWER_TIMEOUT_S)
        self._received = bytearray()
        self._decoder: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)
        try:
            self._socket.connect(str(path))
        except OSError as error:
            self.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                raise NotRunningError("the daemon has stopped") from None
            cause = NOT_IN_GROUP if isinstance(error, PermissionError) else f"cannot reach {path}: {error}"
            raise RadardError(cause) from None

    def ask(self, request: Request, expected: type[ReplyT], timeout_s: float = ANSWER_TIMEOUT_S) -> ReplyT:
        # A daemon that has refused us has also said why, so read on.
        with suppress(ConnectionError):
            self._socket.sendall(protocol.encode_line(request))
        reply = self.receive(timeout_s)
        if not isinstance(reply, expected):
            raise RadardError(f"the daemon did not answer within {timeout_s:g} s; it may be frozen")
        return reply

    def keep_alive(self) -> None:
        with suppress(OSError):
            self._socket.send(b"\n")

    def receive(self, timeout_s: float) -> Reply | None:
        """None if nothing came in time."""
        self._socket.settimeout(timeout_s)
        while (end := self._received.find(b"\n")) < 0:
            try:
                more = self._socket.recv(1 << 16)
            except TimeoutError:
                return None
            except ConnectionError:
                more = b""
            if not more:
                raise NotRunningError("the daemon has stopped")
            self._received += more
        line = self._received[:end]
        del self._received[: end + 1]
        try:
            reply = self._decoder.decode(line)
        except msgspec.DecodeError:
            raise RadardError("the daemon is of another release than this command; restart it") from None
        if isinstance(reply, Refusal):
            raise RadardError(reply.message)
        return reply

    def close(self) -> None:
        self._socket.close()


@dataclass(frozen=True)
class Recent:
    """After the swaps, and at no higher a rate than a hand needs."""

    recording: Recording
    # The stream time of the first sample, and the UTC time of the last.
    start_s: float
    time: str
    # The spans of stream time in which a lesson or a trial held gestures back.
    muted_s: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True)
class RoomMoments:
    """The moments that were most like a gesture, the hardest first. Each one's annotation marks it."""

    recordings: list[Recording]
    watched_s: float


@dataclass(frozen=True)
class ControlClient:
    """Each command returns the daemon's state after it. `sensor=None` means every sensor."""

    socket_path: Path

    def status(self, sensor: str | None = None) -> DaemonReport:
        return self._ask(protocol.Status(sensor))

    def pause(self, sensor: str | None = None, for_s: float | None = None) -> DaemonReport:
        return self._ask(protocol.Pause(sensor, for_s))

    def resume(self, sensor: str | None = None) -> DaemonReport:
        return self._ask(protocol.Resume(sensor))

    def keep_clips(self, keep: bool, sensor: str | None = None) -> DaemonReport:
        return self._ask(protocol.KeepClips(sensor, keep))

    def set_sensitivity(self, value: float | None, sensor: str | None = None) -> DaemonReport:
        """None goes back to the value in the settings."""
        if value is not None:
            # JSON would carry nan as null.
            check_sensitivity(value)
        return self._ask(protocol.SetSensitivity(sensor, value))

    def switch_gesture(self, gesture: str, on: bool | None, sensor: str | None = None) -> DaemonReport:
        """None goes back to what the settings say."""
        return self._ask(protocol.SwitchGesture(sensor, gesture=gesture, on=on))

    def try_action(self, name: str) -> DaemonReport:
        """Returns once the action has run, or raises with its failure."""
        return self._ask(protocol.TryAction(name=name), ACTION_TIMEOUT_S)

    def recent(self, sensor: str | None = None, seconds: float = 120.0) -> Recent:
        """The sensor's last samples: as many of these seconds as the daemon holds."""
        with closing(Connection(self.socket_path)) as connection:
            reply = connection.ask(protocol.GetRecent(sensor, seconds), protocol.RecentReply)
        return Recent(
            protocol.unpack("recent samples", reply.excerpt), reply.start_s, reply.time, reply.muted_s
        )

    def room_moments(self, sensor: str | None = None, seconds: float = 3600.0) -> RoomMoments:
        with closing(Connection(self.socket_path)) as connection:
            reply = connection.ask(protocol.GetRoomMoments(sensor, seconds), protocol.RoomReply)
        return RoomMoments([protocol.unpack("the room", each) for each in reply.excerpts], reply.watched_s)

    def reload(self) -> DaemonReport:
        return self._ask(protocol.Reload(), LOADING_TIMEOUT_S)

    def load_model(self, sensor: str | None = None) -> DaemonReport:
        """Returns once a new or removed taught model has taken effect, or raises with the reason."""
        return self._ask(protocol.LoadModel(sensor), LOADING_TIMEOUT_S)

    def _ask(self, request: Request, timeout_s: float = ANSWER_TIMEOUT_S) -> DaemonReport:
        with closing(Connection(self.socket_path)) as connection:
            return connection.ask(request, DaemonReport, timeout_s)


def running_daemons(settings_path: Path | None = None) -> dict[ControlClient, DaemonReport]:
    """The daemon that runs this settings file or, with none given, each that this user may reach."""
    reports = {}
    for client in map(ControlClient, find_sockets(settings_path)):
        with suppress(NotRunningError):
            reports[client] = client.status()
    if reports:
        return reports
    if service_is_closed_to_us() and (not settings_path or settings_path.absolute() == SYSTEM_SETTINGS):
        raise RadardError(NOT_IN_GROUP)
    with_file = f" with {settings_path}" if settings_path else ""
    raise NotRunningError(f"no daemon is running{with_file}; start the service, or `radard run`")


def find_daemon(settings_path: Path | None = None, sensor: str | None = None) -> ControlClient:
    """Raises NotRunningError if there is none. Among several, the folder or a sensor's name decides."""
    reports = running_daemons(settings_path)
    having = [client for client, each in reports.items() if any(sensor == s.name for s in each.sensors)]
    here = Path(FILE_NAME)
    local = [client for client, each in reports.items() if Path(each.settings_file) == here.absolute()]
    candidates = [client for client in local if not having or client in having] or having or list(reports)
    if len(candidates) > 1:
        files = ", ".join(reports[client].settings_file for client in candidates)
        raise RadardError(f"several daemons are running; choose one with --config: {files}")
    if not settings_path and candidates != local and here.exists():
        _mention(reports[candidates[0]].settings_file)
    return candidates[0]


@cache
def _mention(settings_file: str) -> None:
    logging.getLogger(__name__).warning("Using the daemon of %s, and not ./%s.", settings_file, FILE_NAME)
