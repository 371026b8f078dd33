"""One sensor's model at work, on a stream time that runs on when the model is replaced."""

import logging

from radard.events import Finding
from radard.settings import SensorSettings
from radard.settings.models import ModelChoice
from radard.stream import Gap, Samples

log = logging.getLogger(__name__)

# Any longer would slow the diagnosis of a faulty signal.
LONGEST_PATIENCE_S = 0.44


class Recognition:
    def __init__(self, settings: SensorSettings, choice: ModelChoice, start_s: float) -> None:
        self.choice = choice
        self.position = round(start_s * settings.format.sample_rate_hz)
        # Set from a failure of the pipeline until it next takes samples without one.
        self.failure: str | None = None
        self._settings = settings
        self._restart()

    @property
    def now_s(self) -> float:
        return self.position / self._settings.format.sample_rate_hz

    @property
    def patience_s(self) -> float:
        """How long samples may wait without delaying a gesture. That saves most of the daemon's cost."""
        patience_s = self._recogniser.patience_s if self._recogniser else LONGEST_PATIENCE_S
        return min(patience_s, LONGEST_PATIENCE_S)

    def suits(self, settings: SensorSettings, choice: ModelChoice) -> bool:
        """Whether to keep this one, and with it the noise floor and any gesture under way."""
        return _identity(settings, choice) == _identity(self._settings, self.choice)

    def feed(self, item: Samples | Gap, windows: bool) -> list[Finding]:
        self.position += item.lost_samples if isinstance(item, Gap) else len(item)
        if not self._recogniser:
            return []
        self._recogniser.windows = windows
        try:
            findings = self._recogniser.feed(item)
        except Exception as error:
            log.exception("recognition failed, and starts afresh", extra={"sensor": self._settings.name})
            self.failure = f"recognition failed: {error!r}"
            self._restart()
            return []
        self.failure = None
        return findings

    def finish(self) -> list[Finding]:
        return self._recogniser.finish() if self._recogniser else []

    def _restart(self) -> None:
        self._recogniser = self.choice.recogniser(self._settings)
        if self._recogniser and self.position:
            self._recogniser.feed(Gap("a new model", self.position))


def _identity(settings: SensorSettings, choice: ModelChoice) -> tuple[object, ...]:
    common = settings.common
    signal = (settings.format, common.swap_iq, common.swap_receivers)
    return (*signal, common.sensitivity, choice.source, choice.stamp, choice.problem)
