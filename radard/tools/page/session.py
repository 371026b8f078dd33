"""One sensor's lesson, trial and unconfirmed changes, shared by its pages and the listening thread."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from radard.daemon.outputs.messages import StatusMessage
from radard.daemon.settings.taught import read_catalogue
from radard.errors import RadardError
from radard.learning.teaching.lesson import (
    GAVE_UP,
    Lesson,
    LiveLesson,
    discard_lesson,
    store_lesson,
    stored_lesson,
)
from radard.learning.teaching.proposal import Proposal
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.trial import Trial
from radard.learning.teaching.words import plain_words
from radard.stream import Gap, Samples
from radard.tools.page.views import View, lesson_view, proposal_view, trial_view

STARTING = "Getting ready…"
RESTORED = "This lesson was begun earlier, and has not been saved yet."
# Each holds a whole model.
MAX_PROPOSALS = 4


@dataclass(frozen=True)
class _Pending:
    proposal: Proposal
    # What else is settled once it is saved.
    then: Callable[[], None]


class TeachingSession:
    """A request names the lesson or trial that its page showed, and is refused if that one has gone."""

    def __init__(self, sensor: TaughtSensor, show: Callable[[View], None]) -> None:
        # A new one each time that listening begins, and None between times.
        self.listener: LiveLesson | Trial | None = None
        self._sensor, self._show = sensor, show
        self._lock = threading.RLock()
        self._lesson = stored_lesson(sensor)
        self._lesson_prompt = RESTORED
        self._trial: Trial | None = None
        self._trial_id = self._trial_notice = ""
        # The example that each mistake of the trial became.
        self._learned: dict[int, str] = {}
        self._pending: dict[str, _Pending] = {}
        self._tell()

    def start_lesson(self, sensor: TaughtSensor, lesson: Lesson) -> None:
        with self._lock:
            if self._lesson:
                raise RadardError("a lesson is under way on this sensor; save or discard it first")
            self._listen_to(sensor, lesson)

    def add_more(self, sensor: TaughtSensor, lesson_id: str) -> None:
        with self._lesson_of(lesson_id) as lesson:
            if not isinstance(self.listener, LiveLesson):
                lesson.ask_for_more()
                self._listen_to(sensor, lesson)

    def choose(self, lesson_id: str, number: int, keep: bool) -> None:
        with self._lesson_of(lesson_id) as lesson:
            lesson.choose(number, keep)
            self._store(lesson)
            self._tell()

    def discard(self, lesson_id: str) -> None:
        with self._lesson_of(lesson_id) as lesson:
            self._close(lesson)

    def propose_lesson(self, teacher: Teacher, lesson_id: str) -> View:
        with self._lesson_of(lesson_id) as lesson:
            self.stop(lesson_id)
        return self.offer(teacher.learn(lesson), lambda: self._close(lesson))

    def start_trial(self, trial: Trial) -> None:
        with self._lock:
            self._refuse_while_listening()
            self.listener = self._trial = trial
            self._trial_id, self._trial_notice, self._learned = secrets.token_hex(8), "", {}
            self._tell()

    def trial_of(self, trial_id: str) -> Trial:
        with self._lock:
            if not self._trial or trial_id != self._trial_id:
                raise RadardError("that trial's result is no longer kept; start a new trial")
            return self._trial

    def propose_mistake(self, teacher: Teacher, trial_id: str, number: int) -> View:
        with self._lock:
            trial, learned = self.trial_of(trial_id), self._learned
        proposal = teacher.learn_mistakes(trial, [number])
        return self.offer(proposal, lambda: learned.update({number: next(iter(proposal.draft.fresh))}))

    def teaching_changed(self) -> None:
        with self._lock:
            self._tell()

    def stop(self, listener_id: str) -> None:
        with self._lock:
            lesson_id = self._lesson.id if self._lesson else None
            if listener_id == (self._trial_id if isinstance(self.listener, Trial) else lesson_id):
                self.interrupt("")

    def interrupt(self, notice: str) -> None:
        """What has been heard so far stays, to be reviewed."""
        with self._lock:
            listener, self.listener = self.listener, None
            if isinstance(listener, Trial):
                listener.stop()
                self._trial_notice = notice
            elif listener:
                listener.finish()
                self._lesson_prompt = notice
                self._store(listener.lesson)
            if listener:
                self._tell()

    def hear(self, listener: LiveLesson | Trial, item: Samples | Gap, status: StatusMessage | None) -> None:
        """`listener` is the one that the stream was opened and muted for."""
        with self._lock:
            if listener is not self.listener:
                return
            changed = bool(listener.feed(item))
            if listener.over:
                gave_up = isinstance(listener, LiveLesson) and not listener.lesson.complete
                self.interrupt(GAVE_UP if gave_up else "")
                return
            if isinstance(listener, LiveLesson):
                if changed:
                    self._store(listener.lesson)
                prompt, self._lesson_prompt = self._lesson_prompt, listener.prompt(status)
                changed |= prompt != self._lesson_prompt
            if changed:
                self._tell()

    def offer(self, proposal: Proposal, then: Callable[[], None] = lambda: None) -> View:
        """Saves it at once, unless it has something to say that the user should read first."""
        pending = _Pending(proposal, then)
        if not (proposal.notes or proposal.risks or proposal.rename_offer):
            return self._commit(pending)
        key = secrets.token_hex(8)
        with self._lock:
            self._pending = dict([*self._pending.items(), (key, pending)][-MAX_PROPOSALS:])
        return {"proposal": {"id": key, **proposal_view(proposal)}}

    def confirm(self, key: str) -> View:
        reply = self._commit(self._find(key))
        self._pending.pop(key, None)
        return reply

    def rename_instead(self, sensor: TaughtSensor, key: str) -> View:
        pending = self._find(key)
        if not pending.proposal.rename_offer:
            raise RadardError("this change offered no new name")
        teacher = Teacher(sensor, pending.proposal.seen)
        return self.offer(teacher.rename_instead(*pending.proposal.rename_offer), pending.then)

    def _find(self, key: str) -> _Pending:
        if not (pending := self._pending.get(key)):
            raise RadardError("this question is out of date; close it, and ask again if it has not been done")
        return pending

    def _commit(self, pending: _Pending) -> View:
        outcome = pending.proposal.commit()
        with self._lock:
            pending.then()
            self._tell()
        return {"outcome": outcome}

    @contextmanager
    def _lesson_of(self, lesson_id: str) -> Iterator[Lesson]:
        with self._lock:
            if not self._lesson or self._lesson.id != lesson_id:
                raise RadardError("that lesson has already been saved or discarded, so nothing was changed")
            yield self._lesson

    def _listen_to(self, sensor: TaughtSensor, lesson: Lesson) -> None:
        self._refuse_while_listening()
        sensor.running_daemon()
        self._sensor, self._lesson, self._lesson_prompt = sensor, lesson, STARTING
        self.listener = LiveLesson(lesson, sensor)
        self._store(lesson)
        self._tell()

    def _refuse_while_listening(self) -> None:
        if self.listener:
            what = "trial" if isinstance(self.listener, Trial) else "lesson"
            raise RadardError(f"the sensor is listening to a {what}; stop that first")

    def _close(self, lesson: Lesson) -> None:
        if lesson is self._lesson:
            self.stop(lesson.id)
            discard_lesson(self._sensor)
            self._lesson = None
            self._tell()

    def _store(self, lesson: Lesson) -> None:
        try:
            store_lesson(self._sensor, lesson)
        except (RadardError, OSError) as error:
            self._lesson_prompt = f"A restart would lose this lesson: {plain_words(error)}."

    def _still_learned(self) -> list[int]:
        """Undo takes a mistake's example away again."""
        with suppress(RadardError, OSError):
            if self._learned:
                in_use = {entry.recording for entry in read_catalogue(self._sensor.folder).current.examples}
                return sorted(number for number, example in self._learned.items() if example in in_use)
        return []

    def _tell(self) -> None:
        lesson = trial = None
        if self._lesson:
            listening = isinstance(self.listener, LiveLesson)
            lesson = {**lesson_view(self._lesson), "listening": listening, "prompt": self._lesson_prompt}
        if self._trial:
            facts = {"id": self._trial_id, "notice": self._trial_notice, "learned": self._still_learned()}
            trial = {**trial_view(self._trial, self.listener is self._trial), **facts}
        self._show({"lesson": lesson, "trial": trial, "listening": self.listener is not None})
