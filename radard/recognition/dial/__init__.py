"""The dial: after a gesture, a hand's travel toward or away from the sensor. No I/O and no clock."""

from radard.recognition.dial.dial import Dial, DialStep, check_dial

__all__ = ["Dial", "DialStep", "check_dial"]
