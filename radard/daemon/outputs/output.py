"""What the daemon asks of an output, such as ZeroMQ or the history, and what an output may ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import msgspec

from radard.daemon.outputs.messages import Message


@dataclass(frozen=True)
class SensorInfo:
    name: str
    # The gestures that can be switched on and off, and those that are on.
    labels: tuple[str, ...] = ()
    enabled: tuple[str, ...] = ()
    arming_gesture: str | None = None
    urgent_gestures: tuple[str, ...] = ()
    dial_gesture: str | None = None
    group: str | None = None
    # Those that the settings switch off, whatever has been changed since.
    configured_off: tuple[str, ...] = ()


class Controls(Protocol):
    """Each may be called from any thread, and returns at once. A bad value is logged and ignored."""

    def set_paused(self, sensor: str, paused: bool) -> None: ...

    def set_sensitivity(self, sensor: str, value: float | None) -> None:
        """None goes back to the value in the settings."""

    def switch_gesture(self, sensor: str, gesture: str, on: bool) -> None: ...


class OutputStatus(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    address: str
    problem: str | None = None
    # Gestures that could not be sent on time, and so were not sent.
    dropped: int = 0


class Output(ABC):
    """Every method is called from the processing loop, so none may wait for a network or a disk."""

    def announce(self, sensors: Sequence[SensorInfo]) -> None:  # noqa: B027
        """Every sensor: before the first message, and on each change."""

    @abstractmethod
    def publish(self, message: Message) -> None:
        """Pass the message on now or never. An output ignores the kinds that it does not carry."""

    @abstractmethod
    def status(self) -> OutputStatus: ...

    @abstractmethod
    def close(self) -> None:
        """Return within half a second, unless the daemon is stopping."""
