"""How each shipped model reads its network, and the file that holds both."""

from dataclasses import dataclass, field

import msgspec
import torch
from torch import nn

from radard.learning.training.cnn.export import to_onnx
from radard.learning.training.trainer import SENSITIVITY_RANGES
from radard.recognition.classify.cnn import DESCRIPTION_PART, NETWORK_PART, Description
from radard.recognition.classify.features import SHIPPED_GRID, columns, rows
from radard.recognition.model import FINDER_PART, Header, Model
from radard.recognition.motion.finder import FinderRules
from radard.simulator import VOCABULARIES

from .classifiers import Classifier
from .echoes import TAKE_S


@dataclass(frozen=True)
class Recipe:
    steps: int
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


RECIPES = {
    "taps": Recipe(
        steps=2200,
        carriers_hz=(5e9, 82e9),
        threshold=0.8,
        pause_s=0.26,
        hold_s=0.08,
        shortest_s=0.32,
        longer_holds_s={"tap_in": 0.2, "tap_out": 0.12},
        off_below_hz={"wiggle": 8e9},
        favours={"wiggle": 1.5},
    ),
    "hand": Recipe(
        steps=1200, carriers_hz=(5e9, 82e9), threshold=0.9, pause_s=0.26, hold_s=0.16, shortest_s=0.25
    ),
    "shapes": Recipe(
        steps=2200,
        carriers_hz=(5e9, 7e9),
        threshold=0.8,
        pause_s=0.5,
        hold_s=0.32,
        shortest_s=0.5,
        finder=FinderRules(moving_probability=0.2, resumed_frames=6),
    ),
}


def as_onnx(network: nn.Module) -> bytes:
    features = torch.zeros(1, rows(SHIPPED_GRID), columns(SHIPPED_GRID, 1))
    return to_onnx(network, features, torch.ones(1), torch.ones(1))


def pack(name: str, network: Classifier, finder: bytes, takes: int) -> Model:
    recipe, vocabulary = RECIPES[name], VOCABULARIES[name]
    labels = tuple(sorted(vocabulary.labels))
    with torch.no_grad():
        network.head.bias[:-1] += torch.tensor([recipe.favours.get(label, 0.0) for label in labels])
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
        sensitivity_range=SENSITIVITY_RANGES["cnn"],
        carriers_hz=recipe.carriers_hz,
        off_below_hz=recipe.off_below_hz,
    )
    description = msgspec.json.encode(Description("compact", SHIPPED_GRID, 1.0, recipe.threshold, ()))
    return Model(header, {NETWORK_PART: as_onnx(network), DESCRIPTION_PART: description, FINDER_PART: finder})
