"""Says what is wrong with a sensor's signal. Pure: the caller passes the time."""

from radard.health.monitor import HealthMonitor
from radard.health.problem import Problem

__all__ = ["HealthMonitor", "Problem"]
