"""Turns a Doppler radar into a touchless switch. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radard.api import (
        Spectrogram,
        evaluate,
        read_recording,
        recognise,
        recognise_stream,
        spectrogram,
        train,
    )
    from radard.classify.model import load_model, save_model
    from radard.errors import RadardError
    from radard.events import Gesture
    from radard.recordings.recording import Recording
    from radard.stream import Gap
    from radard.subscriber import subscribe
    from radard.training.evaluation import Score

__version__ = "0.2.0"
__all__ = [
    "Gap",
    "Gesture",
    "RadardError",
    "Recording",
    "Score",
    "Spectrogram",
    "evaluate",
    "load_model",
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
    "Score": "training.evaluation",
    "Spectrogram": "api",
    "evaluate": "api",
    "load_model": "classify.model",
    "read_recording": "api",
    "recognise": "api",
    "recognise_stream": "api",
    "save_model": "classify.model",
    "spectrogram": "api",
    "subscribe": "subscriber",
    "train": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'radard' has no attribute {name!r}")
        return getattr(import_module(f"radard.{_MODULES[name]}"), name)
