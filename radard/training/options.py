"""The choices that training offers."""

from dataclasses import dataclass

from radard.classify.distances import Distance
from radard.pipeline.stft import Transform


@dataclass(frozen=True)
class TrainOptions:
    transform: Transform = "stft"
    # Where the data came from, in words; by default the recordings' own descriptions.
    origin: str = ""
    distance: Distance = "dtw"
