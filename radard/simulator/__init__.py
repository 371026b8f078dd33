"""Simulated radar echoes of people who gesture, and of much else that moves in a room."""

from radard.simulator.scene import Scene
from radard.simulator.stream import Stream, simulate
from radard.simulator.vocabularies import VOCABULARIES

__all__ = ["VOCABULARIES", "Scene", "Stream", "simulate"]
