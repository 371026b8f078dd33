"""Sensor adapters and wire formats, found through the `radard.drivers` entry points."""
