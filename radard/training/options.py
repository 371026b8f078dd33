"""The choices that training offers."""

from dataclasses import dataclass

from radard.classify.cnn.description import LARGEST_SIDE, SMALLEST_SIDE, Architecture
from radard.classify.distances import Distance
from radard.errors import RadardError
from radard.pipeline.stft import Transform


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
    # For the compact network: batches of 64, by default more for more examples; the maps of its first
    # layer, which the others follow; and how far augmentation strays, where 0 is not at all.
    steps: int | None = None
    width: int = 64
    variety: float = 1.0
    # For the paper's network, at most.
    epochs: int = 50

    def __post_init__(self) -> None:
        limits = [
            ("seed", self.seed, 0, 2**32 - 1),
            ("steps", self.steps, 20, 10**7),
            ("width", self.width, 8, 512),
            ("variety", self.variety, 0, 2),
            ("epochs", self.epochs, 1, 10**4),
            *(
                ("each side of the input", side, SMALLEST_SIDE, LARGEST_SIDE)
                for side in self.input_size or ()
            ),
        ]
        for name, value, least, most in limits:
            if value is not None and not least <= value <= most:
                raise RadardError(f"{name} must be from {least} to {most}, not {value}")
