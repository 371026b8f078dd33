"""Says what is wrong with a sensor's signal. Pure: the caller passes the time."""

from radard.stream.health.faults import Problem
from radard.stream.health.monitor import HealthMonitor

__all__ = ["HealthMonitor", "Problem"]
