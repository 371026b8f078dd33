"""What a model says of its network: how to feed it, how to read it, and how it learned."""

from typing import Annotated, Literal

import msgspec

from radard.classify.model import Model
from radard.front_end import picture

DESCRIPTION_PART = "network.json"
NETWORK_PART = "network.onnx"
SMALLEST_SIDE = 16
LARGEST_SIDE = 1024

Architecture = Literal["compact", "paper"]
Side = Annotated[int, msgspec.Meta(ge=SMALLEST_SIDE, le=LARGEST_SIDE)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Grid(msgspec.Struct, frozen=True):
    """The network's input: `speeds` rows either way up to `top_mps`, at `times` points of a motion."""

    speeds: Side
    times: Side
    top_mps: Positive
    # Rows are evenly spaced below this speed, and in even ratios above it.
    knee_mps: Positive
    # Whether it also sees what moved before the motion and after it.
    surroundings: bool = False


# The input of the networks that radard ships.
SHIPPED_GRID = Grid(picture.ROWS, 32, picture.TOP_MPS, picture.KNEE_MPS, surroundings=True)


class Epoch(msgspec.Struct, frozen=True):
    """One point of the learning curves. Accuracies are from 0 to 1."""

    learning_rate: float
    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float


class Description(msgspec.Struct, frozen=True):
    architecture: Architecture
    grid: Grid
    # The logits over this give probabilities that were as often right as they claimed on validation.
    temperature: Positive
    # The probability from which a gesture is accepted.
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    epochs: tuple[Epoch, ...]


def describe(model: Model) -> Description:
    return msgspec.json.decode(model.parts[DESCRIPTION_PART], type=Description)
