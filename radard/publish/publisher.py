"""What the daemon asks of a transport."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import msgspec

from radard.publish.messages import Message

# Pauses (True) or resumes (False) the named sensor. It may be called from any thread, and returns at once.
SetPaused = Callable[[str, bool], None]


class PublisherStatus(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    address: str
    problem: str | None = None
    # Gestures that could not be sent on time, and so were not sent.
    dropped: int = 0


class Publisher(ABC):
    """Every method is called from the processing loop, so none may wait for the network."""

    def announce(self, gestures_by_sensor: Mapping[str, Sequence[str]]) -> None:  # noqa: B027
        """Every sensor and its enabled gestures: before the first message, and on each change."""

    @abstractmethod
    def publish(self, message: Message) -> None:
        """Send the message now or never. A transport ignores the kinds that it does not carry."""

    @abstractmethod
    def status(self) -> PublisherStatus: ...

    @abstractmethod
    def close(self) -> None:
        """Return within half a second."""
