"""Classification by a convolutional network, on onnxruntime alone."""

from radard.classify.cnn.description import describe
from radard.classify.model import Model
from radard.classify.verdict import Classifier

__all__ = ["describe", "load"]


def load(model: Model) -> Classifier:
    # Imported here, so that reading a description or an option does not load onnxruntime.
    from radard.classify.cnn.classifier import NetworkClassifier

    return NetworkClassifier(model)
