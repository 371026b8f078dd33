"""Turns a Doppler radar into a touchless switch. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radard.api import (
        Spectrogram,
        cross_validate,
        evaluate,
        features,
        read_recording,
        recognise,
        recognise_stream,
        spectrogram,
        train,
    )
    from radard.daemon.control.live import open_live
    from radard.daemon.outputs.zeromq.subscriber import subscribe
    from radard.errors import RadardError
    from radard.events import Gesture
    from radard.learning.evaluation import Score
    from radard.recognition.classify.cnn import describe_network
    from radard.recognition.model import load_model, save_model
    from radard.recordings.recording import Recording
    from radard.stream import Gap

__version__ = "0.3.0"
__all__ = [
    "Gap",
    "Gesture",
    "RadardError",
    "Recording",
    "Score",
    "Spectrogram",
    "cross_validate",
    "describe_network",
    "evaluate",
    "features",
    "load_model",
    "open_live",
    "read_recording",
    "recognise",
    "recognise_stream",
    "save_model",
    "spectrogram",
    "subscribe",
    "train",
]

# Imported on first use, so that `radard --help` loads neither numpy nor ZeroMQ.
_MODULES = {
    "Gap": "stream",
    "Gesture": "events",
    "RadardError": "errors",
    "Recording": "recordings.recording",
    "Score": "learning.evaluation",
    "Spectrogram": "api",
    "cross_validate": "api",
    "features": "api",
    "describe_network": "recognition.classify.cnn",
    "evaluate": "api",
    "open_live": "daemon.control.live",
    "load_model": "recognition.model",
    "read_recording": "api",
    "recognise": "api",
    "recognise_stream": "api",
    "save_model": "recognition.model",
    "spectrogram": "api",
    "subscribe": "daemon.outputs.zeromq.subscriber",
    "train": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'radard' has no attribute {name!r}")
        return getattr(import_module(f"radard.{_MODULES[name]}"), name)
