"""A change that has been worked out and checked, and that the user may now accept."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from radard.daemon.control.client import NotRunningError
from radard.daemon.settings.taught import LostCatalogueError, read_catalogue
from radard.errors import RadardError
from radard.learning.teaching.draft import Draft
from radard.learning.teaching.findings import FAILURES, Note, Risk
from radard.learning.teaching.folder import changing
from radard.learning.teaching.overview import LOST
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.words import ChangedError, listed, plain_words, spoken

CHANGED = "the gestures have been changed elsewhere since this was shown, so nothing was done; look again"


@dataclass(frozen=True)
class Outcome:
    # Sentences for the user, the change itself first.
    lines: list[str]
    # False where the user saved a model that fails its own examples.
    works: bool = True


@dataclass
class Proposal:
    """Nothing is saved until `commit`, which saves exactly what was checked, or refuses."""

    draft: Draft
    # The state that it starts from, and the gestures that the sensor has there.
    seen: str
    gestures_before: list[str]
    change: str
    done: str = "Done"
    notes: list[Note] = field(default_factory=list)
    # With any of these, the user must be asked.
    risks: list[Risk] = field(default_factory=list)
    # The gesture that these motions already are, and the name that the user wants for it.
    rename_offer: tuple[str, str] | None = None
    # The gesture of a lesson, and one that is to be switched on when this is saved.
    taught: str | None = None
    switch_on: str | None = None
    # The first raises ChangedError if anything else that was shown has changed.
    before_saving: Callable[[], None] = lambda: None
    after_saving: Callable[[], None] = lambda: None

    @property
    def works(self) -> bool:
        return not any(isinstance(each, FAILURES) for each in self.risks)

    def add(self, findings: Iterable[Note | Risk]) -> None:
        for each in findings:
            if isinstance(each, Risk):
                self.risks.append(each)
            else:
                self.notes.append(each)

    def commit(self) -> Outcome:
        sensor = self.draft.sensor
        _refuse_other_settings(sensor)
        with changing(sensor.folder):
            try:
                now = read_catalogue(sensor.folder).token
            except LostCatalogueError:
                now = LOST
            if now != self.seen:
                raise ChangedError(CHANGED)
            self.before_saving()
            sensor.identify_switches()
            self.draft.save()
        in_use = _put_to_use(sensor)
        self.after_saving()
        before, after = self.gestures_before, self.draft.gestures
        lines = [
            f"{self.done if self.works else 'Saved, though it does not work well yet'}: {self.change}.",
            f"{sensor.name} knows {listed(after) or 'no gestures'}. {in_use}",
        ]
        if gone := [name for name in before if name not in after]:
            lines.append(f"It no longer announces {listed(gone)}, so check anything that listens for that.")
        sensor = sensor.with_switches_now()
        if self.switch_on and not sensor.enables(self.switch_on):
            lines.append(_switch_on(sensor, self.switch_on))
        touched = [
            name for name in after if (name not in before or name == self.taught) and name != self.switch_on
        ]
        if disabled := [name for name in touched if not sensor.enables(name)]:
            lines.append(
                f"To enable {listed(disabled)}, switch it on, or add it to the gestures in the settings."
            )
        return Outcome(lines, self.works)


def _switch_on(sensor: TaughtSensor, name: str) -> str:
    try:
        sensor.switch_on(name)
    except (RadardError, OSError) as error:
        return f"{spoken(name)} is off, and switching it on failed: {plain_words(error)}."
    return f"{spoken(name)} was off, and has been switched on."


def _refuse_other_settings(sensor: TaughtSensor) -> None:
    try:
        reports = sensor.daemon.status().sensors if sensor.daemon else None
    except RadardError:
        # A daemon that has stopped or frozen has changed nothing, and must not cost the user a lesson.
        return
    if reports is not None:
        now = [TaughtSensor.from_report(each, None) for each in reports]
        facts = [(each.folder, each.setup, each.format, each.configured_model) for each in (sensor, *now)]
        if facts[0] not in facts[1:]:
            raise ChangedError("the sensor's settings have changed since this was shown, so nothing was done")


def _put_to_use(sensor: TaughtSensor) -> str:
    """Says when the saved model takes effect."""
    try:
        sensor.running_daemon().load_model(sensor.name)
    except NotRunningError:
        return "It takes effect when the daemon starts."
    except RadardError as error:
        return f"It is saved, but the daemon has not taken it up: {plain_words(error)}."
    return "The daemon is using it now."
