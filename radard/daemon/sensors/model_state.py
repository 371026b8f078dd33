"""The model that a sensor uses, and how a rebuild of it is going."""

from dataclasses import dataclass, replace

from radard.daemon.outputs.messages import State
from radard.daemon.sensors.source import Condition
from radard.daemon.settings.models import ModelChoice
from radard.daemon.settings.stand_in import StandIn


@dataclass
class ModelState:
    """The sensor and the `ModelWatcher` share it."""

    choice: ModelChoice
    rebuild_running: bool = False
    rebuild_failed: bool = False
    load_warning: str | None = None
    rebuild_warning: str | None = None

    @property
    def rebuilding(self) -> bool:
        """Also just before it begins."""
        return self.rebuild_running or self._awaits_rebuild

    @property
    def _awaits_rebuild(self) -> bool:
        return bool(self.choice.outdated) and not self.rebuild_failed

    def take_up(self, choice: ModelChoice, same_signal: bool) -> None:
        """A model that works is not given up for one that cannot be read."""
        old, self.load_warning = self.choice, None
        if same_signal and choice.taught and choice.problem:
            if not choice.outdated and old.model:
                self.load_warning = f"the previous model stays in use, since {choice.problem}"
                return
            if choice.outdated and choice.fingerprint == old.fingerprint:
                kept = StandIn(old.model) if old.model else old.stand_in
                choice = replace(choice, stand_in=kept or choice.stand_in)
        self.choice = choice

    def condition(self) -> Condition:
        if self.choice.problem and not self._awaits_rebuild:
            return Condition(State.NO_MODEL, self.choice.problem)
        return Condition(State.OK if self.choice.active_model else State.STARTING)
