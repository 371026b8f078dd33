"""Learning a model from annotated recordings."""

from radard.learning.training.options import TrainOptions
from radard.learning.training.trainer import train

__all__ = ["TrainOptions", "train"]
