"""Follows one sensor for the open pages. With none open, it holds no connection to the daemon."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

from radard.control.live import LiveStream, open_live
from radard.errors import RadardError
from radard.events import Finding
from radard.front_end.chain import FrontEnd
from radard.front_end.frames import Frames, join
from radard.page.classroom import Classroom
from radard.page.views import View, finding_view, picture
from radard.publish.messages import StatusMessage, utc_now
from radard.settings.models import file_stamp
from radard.settings.sensor import CLIPS_FOLDER, TAUGHT_MODEL
from radard.settings.taught import CATALOGUE_FILE
from radard.stream import Gap

log = logging.getLogger(__name__)

MAX_VIEWERS = 16
FRAMES_PER_MESSAGE = 4
RETRY_S = 1.0
SILENT_DAEMON_S = 5.0

# Takes a message for one page, on any thread, and never waits.
Viewer = Callable[[str], None]


class Monitor:
    def __init__(self, settings_path: Path | None, sensor: str) -> None:
        self.classroom = Classroom(lambda lesson: self._send("lesson", {"lesson": lesson}, lasting=True))
        self._settings_path, self._sensor = settings_path, sensor
        self._lock = threading.Lock()
        self._viewers: set[Viewer] = set()
        self._running = False
        # For a page that joins later.
        self._lasting: dict[str, str] = {}

    def join(self, viewer: Viewer) -> None:
        with self._lock:
            if len(self._viewers) >= MAX_VIEWERS:
                raise RadardError(f"{MAX_VIEWERS} pages are already open on this sensor; close some")
            self._viewers.add(viewer)
            for message in self._lasting.values():
                viewer(message)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name=f"monitor {self._sensor}", daemon=True).start()

    def leave(self, viewer: Viewer) -> None:
        with self._lock:
            self._viewers.discard(viewer)
            deserted = not self._viewers
        if deserted:
            self.classroom.stop()

    def _send(self, kind: str, content: View, lasting: bool = False) -> None:
        message = msgspec.json.encode({"type": kind, **content}).decode()
        with self._lock:
            if lasting:
                self._lasting[kind] = message
            for viewer in self._viewers:
                viewer(message)

    def _is_watched(self) -> bool:
        with self._lock:
            self._running = bool(self._viewers)
            if not self._running:
                self._lasting.pop("health", None)
            return self._running

    def _run(self) -> None:
        while self._is_watched():
            # Muting belongs to a loan, so a lesson begins and ends with a new one.
            turn = self.classroom.turn
            try:
                with open_live(
                    self._settings_path, self._sensor, findings=True, mute=turn is not None, direct=False
                ) as live:
                    self._follow(live, turn)
            except Exception as error:
                if not isinstance(error, RadardError | OSError):
                    log.exception("following %s failed", self._sensor)
                self._send("health", {"status": None, "problem": str(error)}, lasting=True)
                self.classroom.stop(f"The lesson stopped: {error}.")
                time.sleep(RETRY_S)

    def _follow(self, live: LiveStream, turn: object) -> None:
        front_end = FrontEnd(live.format, start_sample=round(live.now_s * live.format.sample_rate_hz))
        unsent: list[Frames] = []
        status: StatusMessage | None = None
        heard_s = time.monotonic()
        for item in live:
            if not self._viewers or self.classroom.turn is not turn:
                return
            if live.status is not status:
                status, heard_s = live.status, time.monotonic()
                self._report(live)
            elif time.monotonic() - heard_s > SILENT_DAEMON_S:
                raise RadardError("the daemon has fallen silent; it may be frozen")
            if isinstance(item, Finding):
                held = bool(status and (status.paused or status.muted))
                self._send("finding", {**finding_view(item), "time": utc_now(), "held": held})
                continue
            self.classroom.hear(turn, item, live)
            if isinstance(item, Gap):
                front_end.skip(item)
                unsent.clear()
            elif len(item) and len(frames := front_end.feed(np.nan_to_num(item, posinf=0, neginf=0))):
                unsent.append(frames)
                if sum(map(len, unsent)) >= FRAMES_PER_MESSAGE:
                    self._send("picture", picture(join(unsent)))
                    unsent.clear()

    def _report(self, live: LiveStream) -> None:
        """The stamps tell a page when its lists are out of date, whoever changed the files."""
        stamps = {
            "gestures": str([file_stamp(live.folder / name) for name in (CATALOGUE_FILE, TAUGHT_MODEL)]),
            "clips": str(file_stamp(live.folder / CLIPS_FOLDER)),
        }
        health: View = {"status": live.status, "driver": live.driver, "format": live.format, "stamps": stamps}
        self._send("health", health, lasting=True)
