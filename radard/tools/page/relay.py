"""Follows one sensor for the open pages. With none open, it holds no connection to the daemon."""

import logging
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from radard.daemon.control.client import ControlClient
from radard.daemon.control.live import LiveStream, open_live
from radard.daemon.outputs.history.store import History
from radard.daemon.outputs.messages import DialMessage, StatusMessage, utc_now
from radard.daemon.settings.models import file_stamp
from radard.errors import RadardError
from radard.events import Finding
from radard.learning.teaching.lesson import LiveLesson
from radard.learning.teaching.sensor import TaughtSensor, find_sensors
from radard.learning.teaching.trial import Trial
from radard.learning.teaching.words import plain_words
from radard.tools.page.session import TeachingSession
from radard.tools.page.views import LiveSpectrogram, View, finding_view

log = logging.getLogger(__name__)

MAX_VIEWERS = 16
RETRY_S = 1.0
SILENT_DAEMON_S = 5.0
STAMP_EVERY_S = 0.3
# Long enough for a reload. After that, a lesson or trial that nobody sees must not hold gestures back.
UNWATCHED_S = 10.0
LEFT_ALONE = "It stopped listening because the page was closed."

# Takes a message for one page, on any thread, and never waits.
Viewer = Callable[[str], None]


class Relay:
    def __init__(self, settings_path: Path, sensor: TaughtSensor) -> None:
        self._settings_path, self._sensor = settings_path, sensor
        self._sensor_names: list[str] = []
        self._lock = threading.Lock()
        self._viewers: set[Viewer] = set()
        self._watched_s = time.monotonic()
        self._running = False
        self._gestures_stamp = 0
        # The latest of each kind that describes a state, for a page that joins later.
        self._states: dict[str, str] = {}
        self.session = TeachingSession(sensor, lambda view: self._set_state("session", view))

    def join(self, viewer: Viewer) -> None:
        with self._lock:
            if len(self._viewers) >= MAX_VIEWERS:
                raise RadardError(f"{MAX_VIEWERS} pages are already open on this sensor; close some")
            self._viewers.add(viewer)
            for kind, message in self._states.items():
                # Stamps from before a reload of the settings would send the page round in circles.
                if kind != "stamps":
                    viewer(message)
            self._states.pop("stamps", None)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name=f"relay {self._sensor.name}", daemon=True).start()

    def leave(self, viewer: Viewer) -> None:
        with self._lock:
            self._viewers.discard(viewer)
            self._watched_s = time.monotonic()

    def _send(self, kind: str, content: View) -> None:
        message = _encode(kind, content)
        with self._lock:
            for viewer in self._viewers:
                viewer(message)

    def _set_state(self, kind: str, content: View) -> None:
        message = _encode(kind, content)
        with self._lock:
            if message != self._states.get(kind):
                self._states[kind] = message
                for viewer in self._viewers:
                    viewer(message)

    def _is_needed(self) -> bool:
        if not self._viewers and time.monotonic() - self._watched_s > UNWATCHED_S:
            self.session.interrupt(LEFT_ALONE)
        return bool(self._viewers or self.session.listener)

    def _run(self) -> None:
        while True:
            needed = self._is_needed()
            with self._lock:
                if not needed and not self._viewers:
                    self._running = False
                    self._states.pop("status", None)
                    return
            # Muting belongs to a connection, so a lesson or a trial begins and ends with a new one.
            listener = self.session.listener
            try:
                with open_live(
                    self._settings_path,
                    self._sensor.name,
                    findings=True,
                    dial=True,
                    mute=listener is not None,
                    direct=False,
                ) as live:
                    self._follow(live, listener)
            except Exception as error:
                if not isinstance(error, RadardError | OSError):
                    log.exception("following %s failed", self._sensor.name)
                self._set_state("status", {"status": None, "problem": str(error)})
                self.session.interrupt(f"It stopped listening: {plain_words(error)}.")
                with suppress(RadardError, OSError):
                    self._read_sensors(None)
                    self._send_stamps(None)
                time.sleep(RETRY_S)

    def _follow(self, live: LiveStream, listener: LiveLesson | Trial | None) -> None:
        spectrogram = LiveSpectrogram(live.format, live.now_s)
        status: StatusMessage | None = None
        heard_s, stamped_s = time.monotonic(), 0.0
        for item in live:
            if not self._is_needed() or self.session.listener is not listener:
                return
            now_s = time.monotonic()
            if live.status is not status:
                status, heard_s = live.status, now_s
                self._send_status(live)
                self._read_sensors(live.daemon)
            elif now_s - heard_s > SILENT_DAEMON_S:
                raise RadardError("the daemon has fallen silent; it may be frozen")
            if now_s - stamped_s > STAMP_EVERY_S:
                stamped_s = now_s
                self._send_stamps(live)
            if isinstance(item, Finding):
                self._send("finding", {**finding_view(item, muted=listener is not None), "time": utc_now()})
            elif isinstance(item, DialMessage):
                self._send("dial", {"phase": item.phase, "travel_m": item.travel_m})
            else:
                if listener:
                    self.session.hear(listener, item, status)
                if strip := spectrogram.feed(item):
                    self._send("strip", strip)

    def _read_sensors(self, daemon: ControlClient | None) -> None:
        reports = daemon.status().sensors if daemon else []
        sensors = {each.name: TaughtSensor.from_report(each, daemon) for each in reports}
        sensors = sensors or find_sensors(self._settings_path)
        self._sensor_names = list(sensors)
        self._sensor = sensors.get(self._sensor.name, self._sensor)
        states = {each.name: {"state": each.status.state, "paused": each.status.paused} for each in reports}
        self._set_state("states", {"states": states})

    def _send_status(self, live: LiveStream) -> None:
        assert live.report
        facts = {
            key: getattr(live.report, key) for key in ("driver", "format", "arming_gesture", "dial_gesture")
        }
        self._set_state("status", {"status": live.status, **facts})

    def _send_stamps(self, live: LiveStream | None) -> None:
        """They tell a page when its lists are out of date, whoever changed the files or the settings."""
        sensor, report = self._sensor, live and live.report
        settings = report and (
            report.labels,
            report.model,
            report.gestures,
            report.arming_gesture,
            report.format,
        )
        history = History(sensor.folder.parent).path
        stamps = {
            "gestures": (sensor.stamp(), sensor.configured_model, settings),
            "clips": sensor.clips_stamp(),
            "history": (
                file_stamp(history),
                file_stamp(Path(f"{history}-wal")),
                file_stamp(self._settings_path),
            ),
        }
        digests = {name: zlib.crc32(repr(stamp).encode()) for name, stamp in stamps.items()}
        if digests["gestures"] != self._gestures_stamp:
            self._gestures_stamp = digests["gestures"]
            self.session.teaching_changed()
        self._set_state("stamps", {"sensors": self._sensor_names, **digests})


def _encode(kind: str, content: View) -> str:
    return msgspec.json.encode({"type": kind, **content}).decode()
