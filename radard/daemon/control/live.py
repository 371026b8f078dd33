"""A sensor's live stream: borrowed from the running daemon, or from the driver when none runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from radard.daemon.control import protocol
from radard.daemon.control.client import Connection, ControlClient, NotRunningError, find_daemon
from radard.daemon.outputs.messages import DialMessage, StatusMessage
from radard.daemon.pipeline import LonePipeline
from radard.daemon.policy import Rules
from radard.daemon.settings import SensorSettings, load_settings
from radard.daemon.settings.models import choose_model
from radard.driver import READ_TIMEOUT_S, Driver, Remark
from radard.events import Finding, Gesture, Rejection
from radard.stream import Gap, Samples, StreamFormat


class LiveStream(ABC):
    """Samples are as the pipeline sees them, after `swap_iq` and `swap_receivers`."""

    name: str
    driver: str
    format: StreamFormat
    folder: Path
    swap_iq: bool
    swap_receivers: bool
    # Stream time of the next sample. Findings are on the same clock.
    now_s: float = 0.0
    # Where the stream is borrowed: the daemon, and its latest report on the sensor.
    daemon: ControlClient | None = None
    report: protocol.SensorReport | None = None

    @property
    def status(self) -> StatusMessage | None:
        return self.report.status if self.report else None

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the driver has learnt about its device."""
        return self.report.remarks if self.report else ()

    @abstractmethod
    def __iter__(self) -> Iterator[Samples | Gap | Finding | DialMessage]:
        """Yields at least every READ_TIMEOUT_S or so: an empty block, if nothing came."""

    def blocks(self) -> Iterator[Samples | Gap]:
        return (item for item in self if not isinstance(item, Finding | DialMessage))


class _Borrowed(LiveStream):
    def __init__(
        self, daemon: ControlClient, connection: Connection, request: protocol.StreamRequest
    ) -> None:
        self.daemon = daemon
        self._connection, self._mutes = connection, request.mute
        report = connection.ask(request, protocol.SensorReport)
        self.name, self.driver, self.format = report.name, report.driver, report.format
        self.swap_iq, self.swap_receivers = report.swap_iq, report.swap_receivers
        self.folder = Path(report.folder)
        self.report = report
        self.now_s = report.status.stream_s

    def __iter__(self) -> Iterator[Samples | Gap | Finding | DialMessage]:
        rate_hz = self.format.sample_rate_hz
        while True:
            match self._connection.receive(READ_TIMEOUT_S):
                case protocol.SamplesLine(position, data):
                    if position > round(self.now_s * rate_hz):
                        yield self._gap_until(position, "this program fell behind the daemon")
                    samples = np.frombuffer(data, protocol.SAMPLE_TYPE).reshape(-1, self.format.receivers)
                    self.now_s = (position + len(samples)) / rate_hz
                    yield samples.astype(np.complex64)
                case protocol.GapLine(position, reason):
                    yield self._gap_until(position, reason)
                case protocol.FindingLine(gesture, confidence, start_s, end_s, emitted_s, reason, db):
                    found = (gesture, confidence, start_s, end_s, emitted_s)
                    yield (
                        Rejection(*found, reason, strength_db=db)
                        if reason
                        else Gesture(*found, strength_db=db)
                    )
                case protocol.DialLine(message):
                    yield message
                case protocol.SensorReport() as report:
                    if self._mutes:
                        self._connection.keep_alive()
                    self.report = report
                    self.swap_iq, self.swap_receivers = report.swap_iq, report.swap_receivers
                case _:
                    yield np.empty((0, self.format.receivers), np.complex64)

    def _gap_until(self, position: int, reason: str) -> Gap:
        lost_samples = position - round(self.now_s * self.format.sample_rate_hz)
        self.now_s = position / self.format.sample_rate_hz
        return Gap(reason, lost_samples)


class _Direct(LiveStream):
    def __init__(self, settings: SensorSettings, driver: Driver[Any], findings: bool) -> None:
        self.name, self.driver, self.format = settings.name, settings.common.driver, settings.format
        self.swap_iq, self.swap_receivers = settings.common.swap_iq, settings.common.swap_receivers
        self.folder = settings.folder
        self._settings = settings
        self._source = driver
        recogniser = choose_model(settings).recogniser(settings) if findings else None
        self._pipeline = LonePipeline(self.format, recogniser, Rules())

    @property
    def remarks(self) -> tuple[Remark, ...]:
        return self._source.remarks()

    def __iter__(self) -> Iterator[Samples | Gap | Finding | DialMessage]:
        while True:
            try:
                block = self._source.read()
            except EOFError:
                self._pipeline.finish()
                yield from self._findings()
                return
            if not isinstance(block, Gap):
                block = self._settings.orient(block)
            self._pipeline.feed(block)
            self.now_s = self._pipeline.now_s
            yield block
            yield from self._findings()

    def _findings(self) -> list[Finding]:
        return [each for each in self._pipeline.take() if isinstance(each, Finding)]


@contextmanager
def open_live(
    settings_path: Path | None = None,
    sensor: str | None = None,
    *,
    findings: bool = False,
    mute: bool = False,
    dial: bool = False,
    direct: bool = True,
) -> Iterator[LiveStream]:
    """`findings` adds gestures and rejections. `mute` keeps the daemon from publishing them meanwhile.
    `dial` adds the daemon's dial messages.

    A borrowed stream outlives the device's faults, which show in `status`; a direct one raises
    DeviceError, and ends where a recording does. With `direct=False`, no daemon is a NotRunningError.
    """
    try:
        daemon = find_daemon(settings_path, sensor)
    except NotRunningError:
        if not direct:
            raise
        daemon = None
    if daemon:
        with closing(Connection(daemon.socket_path)) as connection:
            yield _Borrowed(daemon, connection, protocol.StreamRequest(sensor, findings, mute, dial))
    else:
        settings = load_settings(settings_path).sensor(sensor)
        driver = settings.create_driver()
        stream = _Direct(settings, driver, findings)
        with driver:
            yield stream
