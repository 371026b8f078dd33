"""How each shipped model reads its network, and the file that holds both."""

from dataclasses import dataclass, field

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from radard.learning.training.cnn.export import to_onnx
from radard.learning.training.trainer import SENSITIVITY_RANGES
from radard.recognition.classify.cnn import DESCRIPTION_PART, NETWORK_PART, Description
from radard.recognition.classify.features import SHIPPED_GRID, columns, rows
from radard.recognition.model import FINDER_PART, Header, Model
from radard.recognition.motion.finder import FinderRules
from radard.simulator import VOCABULARIES

from .classifiers import EMBEDDING, Classifier, Family, Schedule
from .echoes import CLASSES, TAKE_S


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    carriers_hz: tuple[float, float]
    # The probability from which a gesture is accepted.
    threshold: float
    pause_s: float
    hold_s: float
    # No gesture is briefer, so an idle daemon may sleep this long.
    shortest_s: float
    # For a gesture that is the beginning of another.
    longer_holds_s: dict[str, float] = field(default_factory=dict)
    off_below_hz: dict[str, float] = field(default_factory=dict)
    finder: FinderRules = field(default_factory=FinderRules)
    # Log odds in favour of a gesture that real hands make less regularly than simulated ones.
    favours: dict[str, float] = field(default_factory=dict)
    long_wave_doubt: float = 0.0
    over_room_db: float = 3.0
    sensitivity_range: float = SENSITIVITY_RANGES["cnn"]
    # For these gestures, likeness in the encoder's space counts too. It suffers less from a busy room.
    by_likeness: tuple[str, ...] = ()
    # How far the weights go from the encoder's toward the specialised ones.
    specialised_share: float = 1.0


RECIPES = {
    "taps": Recipe(
        schedule=Schedule(2500),
        carriers_hz=(5e9, 82e9),
        threshold=0.8,
        pause_s=0.26,
        hold_s=0.08,
        shortest_s=0.32,
        longer_holds_s={"tap_in": 0.2, "tap_out": 0.12},
        off_below_hz={"wiggle": 8e9},
        favours={"double_tap": 1.8, "tap_in": 2.0, "tap_out": 0.7, "wiggle": 4.2},
        long_wave_doubt=2.2,
        by_likeness=("double_tap", "tap_in", "tap_out"),
        specialised_share=0.5,
    ),
    "hand": Recipe(
        schedule=Schedule(1200),
        carriers_hz=(5e9, 82e9),
        threshold=0.9,
        pause_s=0.26,
        hold_s=0.16,
        shortest_s=0.25,
        long_wave_doubt=3.8,
    ),
    "shapes": Recipe(
        schedule=Schedule(3600, rate=2e-3, variety=1.15, smoothing=0.05, room_costs=(1.5, 1.5)),
        carriers_hz=(5e9, 7e9),
        threshold=0.64,
        pause_s=0.5,
        hold_s=0.32,
        shortest_s=0.5,
        finder=FinderRules(moving_probability=0.2, resumed_frames=6),
        over_room_db=0.0,
        # Smoothing keeps its odds low.
        sensitivity_range=200.0,
        specialised_share=0.85,
    ),
}
# The log odds for each unit of likeness over a neutral one.
LIKENESS_WEIGHT, NEUTRAL_LIKENESS = 10.0, 0.4


class Shipped(nn.Module):
    """A vocabulary's network as its recipe reads it. The logit for no gesture is always zero."""

    def __init__(self, name: str, network: Classifier, family: Family) -> None:
        super().__init__()
        recipe, vocabulary = RECIPES[name], VOCABULARIES[name]
        labels, self.network, self.embed = sorted(vocabulary.labels), network, family.encoder.head
        general = Classifier(family.encoder.trunk, family.heads[name])
        for weights, before in zip(network.parameters(), general.parameters(), strict=True):
            weights.data.lerp_(before.data, 1 - recipe.specialised_share)
        variants = {each.label: CLASSES.index((name, key)) for key, each in vocabulary.variants.items()}
        centres = family.centres.weight.detach()[[variants[label] for label in labels]]
        self.centres = functional.normalize(centres, dim=1).T
        self.alike = torch.tensor([float(label in recipe.by_likeness) for label in labels])
        self.favours = torch.tensor([recipe.favours.get(label, 0.0) for label in labels])

    def forward(self, *inputs: Tensor) -> Tensor:
        hidden = self.network.trunk(*inputs)
        logits = self.network.head(hidden)
        likeness = functional.normalize(self.embed(hidden)[:, :EMBEDDING], dim=1) @ self.centres
        odds = (logits[:, :-1] - logits[:, -1:]) * (1 - self.alike / 2) + self.favours
        return functional.pad(odds + self.alike * LIKENESS_WEIGHT * (likeness - NEUTRAL_LIKENESS), (0, 1))


def as_onnx(network: nn.Module) -> bytes:
    features = torch.zeros(1, rows(SHIPPED_GRID), columns(SHIPPED_GRID, 1))
    return to_onnx(network, features, torch.ones(1), torch.ones(1))


def pack(name: str, graph: bytes, finder: bytes, takes: int) -> Model:
    recipe, vocabulary = RECIPES[name], VOCABULARIES[name]
    labels = tuple(sorted(vocabulary.labels))
    header = Header(
        method="cnn",
        labels=labels,
        receivers=vocabulary.format.receivers,
        quadrature=True,
        transform="stft",
        pause_s=recipe.pause_s,
        holds_s=tuple(recipe.longer_holds_s.get(label, recipe.hold_s) for label in labels),
        shortest_s=recipe.shortest_s,
        origin=f"Simulated: {takes * TAKE_S / 3600:.0f} hours of motion. No real recording.",
        finder=recipe.finder,
        sensitivity_range=recipe.sensitivity_range,
        over_room_db=recipe.over_room_db,
        carriers_hz=recipe.carriers_hz,
        off_below_hz=recipe.off_below_hz,
    )
    description = msgspec.json.encode(
        Description(
            "compact", SHIPPED_GRID, 1.0, recipe.threshold, (), long_wave_doubt=recipe.long_wave_doubt
        )
    )
    return Model(header, {NETWORK_PART: graph, DESCRIPTION_PART: description, FINDER_PART: finder})
