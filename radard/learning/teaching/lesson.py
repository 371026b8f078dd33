"""The repetitions of one gesture: taking them live, which of them to keep, and storing them until saved."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from radard.daemon.outputs.messages import State, StatusMessage
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.folder import LESSON_FOLDER, changing, write_json
from radard.learning.teaching.listener import Listener, Measurement, measure
from radard.learning.teaching.sensor import MEASURED_RATE, TaughtSensor
from radard.learning.teaching.words import plain_words, spoken
from radard.learning.training.examples import LONGEST_S
from radard.learning.training.repetitions import like_the_others
from radard.learning.training.templates import make_templates
from radard.recognition.sections import Section, take_frames
from radard.recordings.reader import open_recording
from radard.recordings.sigmf import sigmf_paths, write_sigmf
from radard.stream import Gap, Samples

MAX_REPETITIONS = 100
LESSON_FILE = "lesson.json"
# Beside the typical repetition, a motion this slow or this weak is the hand getting ready.
SLOW_SHARE = 0.35
WEAKER_DB = 20.0
# A live lesson holds the sensor's gestures back, so a forgotten one must end by itself.
IDLE_TIMEOUT_S = 45.0
# With no samples for this long, a motion's tail is not waited for.
STALLED_S = 1.0
# A shorter stretch says little about the rate.
RATE_MEASURED_AFTER_S = 3.0

TOO_LONG = f"over {LONGEST_S:g} s long; rest for two seconds between repetitions"
NO_DIRECTION = "I and Q carry the same signal; check the sensor's wiring"
FAINT = "much fainter than the others"
ODD = "unlike the others"
GAVE_UP = (
    f"No motion came to rest for {IDLE_TIMEOUT_S:g} s. The sensor may be too far away to see it."
    " Move closer, and keep still between repetitions."
)


def describe_motion(motion: Measurement) -> str:
    travel_mm = 1000 * motion.travel_m
    travel = f"{travel_mm:.0f} mm" if travel_mm < 20 else f"{travel_mm / 10:.0f} cm"
    return f"{motion.duration_s:.2f} s, up to {motion.peak_speed_mps:.2f} m/s, about {travel}"


@dataclass(eq=False)
class Repetition:
    excerpt: Excerpt
    # Why it is set aside, unless the user says otherwise.
    flaw: str | None = None
    choice: bool | None = None

    @property
    def kept(self) -> bool:
        return not self.flaw if self.choice is None else self.choice

    @cached_property
    def measurement(self) -> Measurement:
        return measure(self.excerpt.recording, *self.excerpt.span_s)

    @cached_property
    def motion(self) -> tuple[Section, slice]:
        recording = self.excerpt.recording
        section = Section(take_frames(recording, 0, len(recording.samples)))
        return section, section.locate(*self.excerpt.span_s)

    @property
    def summary(self) -> str:
        facts = describe_motion(self.measurement)
        return facts if self.kept else f"{facts}; left out{f': {self.flaw}' if self.flaw else ''}"


class Lesson:
    def __init__(self, name: str, wanted: int) -> None:
        if not 1 <= wanted <= MAX_REPETITIONS:
            raise RadardError(f"a lesson takes 1 to {MAX_REPETITIONS} repetitions, not {wanted}")
        self.id = _new_id()
        self.name, self.wanted = name, wanted
        self.repetitions: list[Repetition] = []
        self.most_attempts = _attempts(wanted)

    @property
    def kept(self) -> list[Repetition]:
        return [each for each in self.repetitions if each.kept]

    @property
    def complete(self) -> bool:
        """Also when so many motions were of no use that more would not help."""
        return len(self.kept) >= self.wanted or len(self.repetitions) >= self.most_attempts

    @property
    def strength_db(self) -> float:
        return float(np.median([each.measurement.strength_db for each in self.kept]))

    @property
    def similarity(self) -> float:
        """The mean cosine similarity of the kept repetitions, once they are aligned."""
        motions = (each.motion for each in self.kept)
        [template] = make_templates(self.name, [section.steps[span] for section, span in motions], 1)
        return float(template.expected.sum(axis=1).mean())

    def add(self, excerpts: Iterable[Excerpt]) -> None:
        self.repetitions += map(Repetition, excerpts)
        for each in self.repetitions:
            each.flaw = unusable(each.excerpt, each.measurement)
        # Motions that are no gesture have no reason to be alike.
        if self.name != NO_GESTURE:
            self._set_aside_faint()
            candidates = self._candidates()
            spans = like_the_others([each.motion for each in candidates])
            for each, span in zip(candidates, spans, strict=True):
                each.flaw = None if span else ODD

    def examples(self) -> list[Excerpt]:
        """The kept repetitions. One that was cut too long or too short is cut again to match the others."""
        kept = self.kept
        spans = (
            like_the_others([each.motion for each in kept]) if self.name != NO_GESTURE else [None] * len(kept)
        )
        return [
            each.excerpt
            if span is None or span == each.motion[1]
            else Excerpt.cut(each.excerpt.recording, *each.motion[0].times_s(span))
            for each, span in zip(kept, spans, strict=True)
        ]

    def ask_for_more(self) -> None:
        """Enough to make up for those dropped, and at least one."""
        if len(self.repetitions) >= MAX_REPETITIONS:
            raise RadardError(f"a lesson takes {MAX_REPETITIONS} repetitions at most; save these first")
        self.wanted = max(self.wanted, len(self.kept) + 1)
        more = _attempts(self.wanted - len(self.kept))
        self.most_attempts = min(len(self.repetitions) + more, MAX_REPETITIONS)

    def choose(self, number: int, keep: bool | None = None) -> None:
        """Keep or drop a repetition, counted from 1; by default, the opposite of now."""
        if not 1 <= number <= len(self.repetitions):
            raise RadardError(f"there is no repetition {number}; they run from 1 to {len(self.repetitions)}")
        repetition = self.repetitions[number - 1]
        keep = not repetition.kept if keep is None else keep
        if keep and repetition.flaw in (TOO_LONG, NO_DIRECTION):
            raise RadardError(f"repetition {number} cannot be used: {repetition.flaw}")
        repetition.choice = keep

    def _candidates(self) -> list[Repetition]:
        return [each for each in self.repetitions if not each.flaw and each.choice is not False]

    def _set_aside_faint(self) -> None:
        if candidates := self._candidates():
            sizes = [(each.measurement.peak_speed_mps, each.measurement.strength_db) for each in candidates]
            typical_mps, typical_db = np.quantile(sizes, 0.75, axis=0, method="higher")
            for each, (speed_mps, strength_db) in zip(candidates, sizes, strict=True):
                if speed_mps < SLOW_SHARE * typical_mps or strength_db < typical_db - WEAKER_DB:
                    each.flaw = FAINT


def unusable(excerpt: Excerpt, motion: Measurement) -> str | None:
    """Why no model could learn this motion."""
    if excerpt.recording.format.quadrature and not motion.has_direction:
        return NO_DIRECTION
    return TOO_LONG if motion.duration_s > LONGEST_S else None


def _new_id() -> str:
    return os.urandom(6).hex()


def _attempts(wanted: int) -> int:
    return min(3 * wanted + 5, MAX_REPETITIONS)


class LiveLesson:
    """Takes a lesson's repetitions from the sensor: what to tell the user, and when it is over."""

    def __init__(self, lesson: Lesson, sensor: TaughtSensor) -> None:
        self.lesson = lesson
        self._tags = sensor.tags()
        self._listener = Listener(sensor.format)
        self._heard_s = self._fed_s = time.monotonic()
        # When the present unbroken stretch began, and the samples since.
        self._began_s: float | None = None
        self._samples = 0

    @property
    def timed_out(self) -> bool:
        return time.monotonic() - self._heard_s > IDLE_TIMEOUT_S

    @property
    def over(self) -> bool:
        return self.lesson.complete or self.timed_out

    def prompt(self, status: StatusMessage | None) -> str:
        problem = status.problem if status and status.state != State.NO_MODEL else None
        trouble = f" The sensor has a fault: {plain_words(problem)}." if problem else ""
        if not self._listener.settled:
            return f"Keep still for a moment.{trouble}"
        name, count = self.lesson.name, f"{len(self.lesson.kept) + 1} of {self.lesson.wanted}"
        what = "Make a motion to ignore" if name == NO_GESTURE else f"Do {spoken(name)}"
        return f"{what}, then keep still ({count}).{trouble}"

    def feed(self, item: Samples | Gap) -> list[Repetition]:
        """The repetitions that have just ended. Empty blocks tell it that time passes."""
        now_s = time.monotonic()
        if isinstance(item, Gap):
            self._began_s = None
        elif not len(item):
            return self.finish() if now_s - self._fed_s > STALLED_S else []
        elif self._began_s is None:
            self._began_s, self._samples = now_s, 0
        else:
            self._samples += len(item)
        self._fed_s = now_s
        return self._take(self._listener.feed(item))

    def finish(self) -> list[Repetition]:
        """Listening stops here, so a repetition that still waits for its tail is taken as it is."""
        found = self._take(self._listener.finish())
        self._began_s = None
        return found

    def _take(self, excerpts: list[Excerpt]) -> list[Repetition]:
        tags = dict(self._tags)
        if self._began_s is not None and (lasted_s := self._fed_s - self._began_s) > RATE_MEASURED_AFTER_S:
            tags[MEASURED_RATE] = f"{self._samples / lasted_s:.1f}"
        before = len(self.lesson.repetitions)
        for excerpt in excerpts:
            if not self.lesson.complete:
                self.lesson.add([excerpt.tagged(**tags)])
                self._heard_s = time.monotonic()
        return self.lesson.repetitions[before:]


class _Stored(msgspec.Struct):
    id: str
    name: str
    wanted: int
    most_attempts: int
    # Each repetition's flaw and choice.
    repetitions: list[tuple[str | None, bool | None]]


def store_lesson(sensor: TaughtSensor, lesson: Lesson) -> None:
    """Keeps a sensor's one unsaved lesson on disk, in place of any other."""
    with changing(sensor.folder, LESSON_FOLDER) as folder:
        for number, each in enumerate(lesson.repetitions):
            if not (path := sigmf_paths(folder / f"{lesson.id}-{number}")[0]).exists():
                write_sigmf(path, each.excerpt.recording, overwrite=True)
        states = [(each.flaw, each.choice) for each in lesson.repetitions]
        stored = _Stored(lesson.id, lesson.name, lesson.wanted, lesson.most_attempts, states)
        write_json(folder / LESSON_FILE, stored)
        for path in folder.glob("*.sigmf-*"):
            if not path.name.startswith(lesson.id):
                path.unlink()


def stored_lesson(sensor: TaughtSensor) -> Lesson | None:
    if not (stored := _read_stored(sensor)):
        return None
    lesson = Lesson(stored.name, stored.wanted)
    lesson.id, lesson.most_attempts = stored.id, stored.most_attempts
    for number, (flaw, choice) in enumerate(stored.repetitions):
        try:
            recording = open_recording(sensor.folder / LESSON_FOLDER / f"{stored.id}-{number}")
            excerpt = Excerpt(recording.cut(0, len(recording.samples)))
        except (RadardError, OSError):
            # The files are numbered by their place, so the rest must be stored afresh.
            lesson.id = _new_id()
        else:
            lesson.repetitions.append(Repetition(excerpt, flaw, choice))
    if lesson.id != stored.id:
        store_lesson(sensor, lesson)
    return lesson


def stored_lesson_id(sensor: TaughtSensor) -> str | None:
    return stored.id if (stored := _read_stored(sensor)) else None


def discard_lesson(sensor: TaughtSensor) -> None:
    if (sensor.folder / LESSON_FOLDER).is_dir():
        with changing(sensor.folder, LESSON_FOLDER) as folder:
            for path in (folder / LESSON_FILE, *folder.glob("*.sigmf-*")):
                path.unlink(missing_ok=True)


def _read_stored(sensor: TaughtSensor) -> _Stored | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((sensor.folder / LESSON_FOLDER / LESSON_FILE).read_bytes(), type=_Stored)
    return None
