"""Learning a model from annotated recordings."""

from radard.learning.training.options import TrainOptions
from radard.learning.training.trainer import train, train_on_examples

__all__ = ["TrainOptions", "train", "train_on_examples"]
