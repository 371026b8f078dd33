"""The output that chooses which messages make an entry in the history."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import msgspec

from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.history.store import Kind
from radard.daemon.outputs.history.writer import HistoryWriter
from radard.daemon.outputs.messages import (
    ChangeMessage,
    DialMessage,
    GestureMessage,
    Message,
    RejectedMessage,
    State,
    StatusMessage,
)
from radard.daemon.outputs.output import Output, OutputStatus, SensorInfo
from radard.events import Reason

# An entry has a time and a sensor of its own.
LEFT_OUT = ("time", "sensor", "v", "uptime_s")


class HistoryRecorder(Output):
    # A reload opens the new recorder before it closes the old one, and that is no start or stop.
    _open: ClassVar[Counter[Path]] = Counter()

    def __init__(self, state_folder: Path, settings: HistorySettings) -> None:
        self.settings, self._folder = settings, state_folder
        self._writer = HistoryWriter(state_folder, settings)
        self._statuses: dict[str, StatusMessage] = {}
        self._labels: dict[str, set[str]] = {}
        # Since the last status. A gesture that is renamed while off has not been switched.
        self._come_or_gone: dict[str, set[str]] = {}
        self._open[self._folder] += 1
        if self._open[self._folder] == 1:
            self._writer.add(Kind.DAEMON, "", {"running": True})

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        before, self._labels = self._labels, {each.name: set(each.labels) for each in sensors}
        self._come_or_gone = {name: now ^ before.get(name, now) for name, now in self._labels.items()}

    def publish(self, message: Message) -> None:
        if isinstance(message, RejectedMessage) and message.reason == Reason.PAUSED:
            return
        if isinstance(message, GestureMessage | RejectedMessage):
            fields = msgspec.structs.asdict(message).items()
            details = {key: value for key, value in fields if key not in LEFT_OUT and value is not None}
            kind = Kind.REJECTED if isinstance(message, RejectedMessage) else Kind.GESTURE
            self._writer.add(kind, message.sensor, details)
        elif isinstance(message, DialMessage) and message.phase == "stop":
            self._writer.add(
                Kind.DIAL, message.sensor, {"travel_m": message.travel_m, "reason": message.reason}
            )
        elif isinstance(message, ChangeMessage):
            self.note(message.sensor, message.words)
        elif isinstance(message, StatusMessage):
            self._compare(self._statuses.get(message.sensor), message)
            self._statuses[message.sensor] = message

    def note(self, sensor: str, words: str) -> None:
        self._writer.add(Kind.CHANGE, sensor, {"what": words})

    def note_failure(self, action: str, problem: str) -> None:
        """From any thread."""
        self._writer.add(Kind.ACTION, "", {"action": action, "problem": problem})

    def status(self) -> OutputStatus:
        writer = self._writer
        return OutputStatus(
            name="history",
            address=str(writer.history.path),
            problem=writer.problem or writer.recent_repair,
            dropped=writer.dropped,
        )

    def close(self) -> None:
        self._open[self._folder] = max(0, self._open[self._folder] - 1)
        if not self._open[self._folder]:
            self._writer.add(Kind.DAEMON, "", {"running": False})
        self._writer.close()

    def _compare(self, old: StatusMessage | None, new: StatusMessage) -> None:
        sensor = new.sensor
        settled = new.state not in (State.STARTING, State.STOPPED)
        if settled and (not old or (old.state, old.problem) != (new.state, new.problem)):
            self._writer.add(Kind.STATE, sensor, {"state": str(new.state), "problem": new.problem})
        if new.warning and new.warning != (old and old.warning):
            self.note(sensor, f"warning: {new.warning}")
        if not old:
            return
        if (new.paused, new.paused_until) != (old.paused, old.paused_until):
            self._writer.add(Kind.PAUSE, sensor, {"paused": new.paused, "until": new.paused_until})
        if new.sensitivity != old.sensitivity:
            self.note(sensor, f"the sensitivity went from {old.sensitivity:g} to {new.sensitivity:g}")
        for gesture in sorted(
            (set(old.gestures_off) ^ set(new.gestures_off)) - self._come_or_gone.pop(sensor, set())
        ):
            self.note(sensor, f"“{gesture}” was switched {'off' if gesture in new.gestures_off else 'on'}")
        if new.keeping_clips != old.keeping_clips:
            self.note(sensor, f"keeping clips was switched {'on' if new.keeping_clips else 'off'}")
