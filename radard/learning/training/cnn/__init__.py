"""Trains a convolutional network with torch, and exports it for onnxruntime."""

from radard.learning.training.cnn.fitting import fit

__all__ = ["fit"]
