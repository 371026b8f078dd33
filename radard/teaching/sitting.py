"""The live part of a lesson: what to tell the user, and when it is over."""

import time

from radard.events import NO_GESTURE
from radard.publish.messages import State, StatusMessage
from radard.stream import Gap, Samples, StreamFormat
from radard.teaching.lesson import Lesson, Repetition
from radard.teaching.listener import Listener
from radard.teaching.names import spoken

# A sitting holds the sensor's gestures back, so a forgotten one must end by itself.
PATIENCE_S = 45.0
GAVE_UP = (
    f"No motion came to rest for {PATIENCE_S:g} s. Move closer to the sensor and keep still between"
    " repetitions; `radard doctor` checks the signal."
)


class Sitting:
    def __init__(self, lesson: Lesson, stream: StreamFormat) -> None:
        self.lesson = lesson
        self._listener = Listener(stream)
        self._heard_s = self._fed_s = time.monotonic()

    @property
    def timed_out(self) -> bool:
        return time.monotonic() - self._heard_s > PATIENCE_S

    @property
    def over(self) -> bool:
        return self.lesson.complete or self.timed_out

    def prompt(self, status: StatusMessage | None) -> str:
        problem = status.problem if status and status.state != State.NO_MODEL else None
        trouble = f" The sensor has a fault: {problem}." if problem else ""
        if not self._listener.settled:
            return f"Keep still for a moment.{trouble}"
        name, count = self.lesson.name, f"{len(self.lesson.kept) + 1} of {self.lesson.wanted}"
        what = "Make a motion that should be ignored" if name == NO_GESTURE else f"Do {spoken(name)}"
        return f"{what}, then keep still ({count}).{trouble}"

    def feed(self, item: Samples | Gap) -> list[Repetition]:
        """The repetitions that have just ended."""
        found = []
        if isinstance(item, Gap) or len(item):
            self._fed_s = time.monotonic()
        stalled = time.monotonic() - self._fed_s > 1
        for excerpt in self._listener.finish() if stalled else self._listener.feed(item):
            if not self.lesson.complete:
                self.lesson.add([excerpt])
                found.append(self.lesson.repetitions[-1])
                self._heard_s = time.monotonic()
        return found
