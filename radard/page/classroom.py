"""One sensor's lesson, shared by the pages that are open on it and by the thread that listens."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from radard.control.live import LiveStream
from radard.errors import RadardError
from radard.page.views import View, lesson_view
from radard.stream import Gap, Samples
from radard.teaching.lesson import GAVE_UP, Lesson, LiveLesson
from radard.teaching.proposal import Proposal
from radard.teaching.sensor import TaughtSensor
from radard.teaching.teacher import Teacher

STARTING = "Getting ready…"


class Classroom:
    def __init__(self, show: Callable[[View | None], None]) -> None:
        # A new object each time that listening begins, and None between times.
        self.turn: object | None = None
        self._show = show
        self._lock = threading.Lock()
        self._lesson: Lesson | None = None
        self._sitting: LiveLesson | None = None
        self._prompt = ""

    def start(self, lesson: Lesson, sensor: TaughtSensor) -> None:
        with self._lock:
            if self._lesson:
                raise RadardError("a lesson is under way on this sensor; save or discard it first")
            self._lesson, self._sensor = lesson, sensor
            self._listen()

    def more(self) -> None:
        with self._current() as lesson:
            lesson.ask_for_more()
            self._listen()

    def choose(self, number: int, keep: bool) -> None:
        with self._current() as lesson:
            lesson.choose(number, keep)
            self._tell(self._prompt)

    def stop(self, notice: str = "") -> None:
        """The repetitions so far stay, to be reviewed."""
        with self._lock:
            if self.turn:
                self._rest(notice)

    def discard(self) -> None:
        with self._lock:
            self._lesson = None
            self._rest()

    def save(self, teacher: Teacher) -> Proposal:
        with self._current() as lesson:
            self._rest()
            proposal = teacher.learn(lesson)
            proposal.after_saving = self.discard
            return proposal

    def hear(self, turn: object, item: Samples | Gap, live: LiveStream) -> None:
        """`turn` is what it was when the stream was opened, and so shows that the stream is muted."""
        if not turn:
            return
        with self._lock:
            if turn is not self.turn or not self._lesson:
                return
            sitting = self._sitting = self._sitting or LiveLesson(self._lesson, self._sensor)
            found = sitting.feed(item)
            if sitting.over:
                self._rest("" if self._lesson.complete else GAVE_UP)
            elif (prompt := sitting.prompt(live.status)) != self._prompt or found:
                self._tell(prompt)

    @contextmanager
    def _current(self) -> Iterator[Lesson]:
        with self._lock:
            if not self._lesson:
                raise RadardError("the lesson has already been saved or discarded")
            yield self._lesson

    def _listen(self) -> None:
        self.turn, self._sitting = object(), None
        self._tell(STARTING)

    def _rest(self, notice: str = "") -> None:
        self.turn = self._sitting = None
        self._tell(notice)

    def _tell(self, prompt: str) -> None:
        self._prompt = prompt
        state = {"listening": self.turn is not None, "prompt": prompt}
        self._show({**lesson_view(self._lesson), **state} if self._lesson else None)
