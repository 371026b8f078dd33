"""The choices that training offers."""

import math
from dataclasses import dataclass
from typing import get_args

from radard.errors import RadardError
from radard.recognition.classify.cnn import Architecture
from radard.recognition.classify.distances import Distance
from radard.recognition.classify.features import LARGEST_SIDE, SMALLEST_SIDE
from radard.recognition.front_end.stft import Transform

# The paper's own size.
LARGEST_INPUT = 256 * 600


@dataclass(frozen=True)
class TrainOptions:
    transform: Transform = "stft"
    # Where the data came from, in words; by default the recordings' own descriptions.
    origin: str = ""
    distance: Distance = "dtw"
    # The rest are for the CNN.
    architecture: Architecture = "compact"
    seed: int = 0
    # Speeds by times; by default the architecture's own.
    input_size: tuple[int, int] | None = None
    # For the compact architecture, by default chosen to suit the examples: the networks that vote,
    # the batches of 64 that each learns from, and the maps of its first layer.
    members: int | None = None
    steps: int | None = None
    width: int | None = None
    # How far its augmentation strays; 0 is not at all.
    variety: float = 1.0
    # For the paper's network, at most.
    epochs: int = 50

    def __post_init__(self) -> None:
        kinds = {"transform": Transform, "distance": Distance, "architecture": Architecture}
        for name, kind in kinds.items():
            if (choice := getattr(self, name)) not in (choices := get_args(kind)):
                raise RadardError(f"there is no {name} {choice!r}; choose from {', '.join(choices)}")
        limits = [
            ("seed", self.seed, 0, 2**32 - 1),
            ("members", self.members, 1, 16),
            ("steps", self.steps, 20, 10**7),
            ("width", self.width, 8, 512),
            ("variety", self.variety, 0, 2),
            ("epochs", self.epochs, 1, 10**4),
            *(
                ("each side of the input", side, SMALLEST_SIDE, LARGEST_SIDE)
                for side in self.input_size or ()
            ),
        ]
        if self.input_size:
            limits.append(("the input's area", math.prod(self.input_size), SMALLEST_SIDE**2, LARGEST_INPUT))
        for name, value, least, most in limits:
            if value is not None and not least <= value <= most:
                raise RadardError(f"{name} must be from {least} to {most}, not {value}")
