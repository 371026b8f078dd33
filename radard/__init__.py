"""Turns a Doppler radar into a touchless switch. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radard.api import recognise, recognise_stream
    from radard.classify.model import load_model
    from radard.errors import RadardError
    from radard.events import Gesture
    from radard.stream import Gap
    from radard.subscriber import subscribe

__version__ = "0.1.0"
__all__ = ["Gap", "Gesture", "RadardError", "load_model", "recognise", "recognise_stream", "subscribe"]

# Imported on first use, so that `radard --help` loads neither numpy nor ZeroMQ.
_MODULES = {
    "Gap": "stream",
    "Gesture": "events",
    "RadardError": "errors",
    "load_model": "classify.model",
    "recognise": "api",
    "recognise_stream": "api",
    "subscribe": "subscriber",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'radard' has no attribute {name!r}")
        return getattr(import_module(f"radard.{_MODULES[name]}"), name)
