"""What recognises for a sensor in the seconds that its taught model takes to be built again."""

from dataclasses import dataclass, replace

from radard.daemon.settings.taught import BuiltFrom, Catalogue, Revision, Setup
from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding
from radard.recognition.model import Model
from radard.recognition.recogniser import Recogniser
from radard.stream import Gap, Samples, StreamFormat, swapped


@dataclass(frozen=True)
class StandIn:
    model: Model
    # What takes today's stream back to the one that the model was built for.
    swap_iq: bool = False
    swap_receivers: bool = False
    carrier_hz: float | None = None

    def recogniser(self, stream: StreamFormat, sensitivity: float) -> Recogniser:
        return _Unswapping(
            self, replace(stream, carrier_hz=self.carrier_hz or stream.carrier_hz), sensitivity
        )


class _Unswapping(Recogniser):
    def __init__(self, stand_in: StandIn, stream: StreamFormat, sensitivity: float) -> None:
        super().__init__(stand_in.model, stream, sensitivity)
        self._stand_in = stand_in

    def feed(self, item: Samples | Gap) -> list[Finding]:
        if not isinstance(item, Gap):
            item = swapped(item, self._stand_in.swap_iq, self._stand_in.swap_receivers)
        return super().feed(item)


def earlier_stand_in(
    model: Model, built: BuiltFrom, catalogue: Catalogue, setup: Setup, stream: StreamFormat
) -> StandIn | None:
    """The stored model, where only a swap or the carrier has been corrected since it was built."""
    then = catalogue.setups.get(setup.driver)
    if (
        not then
        or then.sample_rate != setup.sample_rate
        or built.fingerprint != catalogue.current.fingerprint(then, stream)
    ):
        return None
    swaps = then.swap_iq != setup.swap_iq, then.swap_receivers != setup.swap_receivers
    stand_in = StandIn(model, *swaps, then.carrier_hz)
    try:
        stand_in.recogniser(stream, 0.5)
    except RadardError:
        return None
    return stand_in


def configured_stand_in(base: Model, revision: Revision) -> StandIn | None:
    """The model in the settings, under today's names."""
    if not (kept := revision.base_names(base)):
        return None
    return StandIn(base.renamed({label: kept.get(label, NO_GESTURE) for label in base.labels}))
