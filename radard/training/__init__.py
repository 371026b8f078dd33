"""Learning a model from annotated recordings, and scoring it on them."""

from radard.training.options import TrainOptions
from radard.training.trainer import train, train_on_examples

__all__ = ["TrainOptions", "train", "train_on_examples"]
