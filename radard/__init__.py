"""Turns a Doppler radar into a touchless switch."""

__version__ = "0.1.0"
