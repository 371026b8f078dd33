"""The interface between the daemon and a sensor. Drivers are found by entry point."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec

from radard.errors import RadardError
from radard.stream import Gap, Samples, StreamFormat

READ_TIMEOUT_S = 0.25


class DriverSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys of a [[sensor]] table that describe the signal. Each driver adds its own."""

    sample_rate: float | None = None
    carrier_hz: float | None = None
    receivers: int | None = None
    quadrature: bool = True


SettingsT = TypeVar("SettingsT", bound=DriverSettings)


@dataclass(frozen=True)
class Device:
    """Something plugged in that a driver could open; `name` is the value for the `device` key."""

    name: str
    description: str
    # False where `init` must not choose it unasked, even if there is nothing else.
    obvious: bool = True


@dataclass(frozen=True)
class Remark:
    """Something that only the driver can know, for `radard doctor`. With a cure, it is shown as a note."""

    check: str
    finding: str
    cure: str | None = None


class Driver(ABC, Generic[SettingsT]):
    """One sensor, used from one thread. It can be opened again after it was closed."""

    settings_type: ClassVar[type[DriverSettings]]
    format: StreamFormat
    # False where samples come as fast as they are read: the reader waits, and never drops any.
    paced: bool = True
    # True where someone may hear the sensor at work: it is then kept closed while it is paused.
    closed_while_paused: ClassVar[bool] = False
    # False where I and Q come as numbers from the sensor itself, with no wire, gain or mains hum to check.
    analogue: ClassVar[bool] = True
    # The shipped model for a sensor whose settings name none.
    default_model: ClassVar[str | None] = None

    def __init__(self, settings: SettingsT) -> None:
        """Check the settings and set `format`, without touching the device."""
        self.settings = settings

    @abstractmethod
    def open(self) -> None:
        """Start the flow of samples, or raise DeviceError."""

    @abstractmethod
    def read(self) -> Samples | Gap:
        """The next block, empty if nothing came within READ_TIMEOUT_S.

        Raises DeviceError when the device is lost, and EOFError at the end of a finite source.
        """

    @abstractmethod
    def close(self) -> None:
        """Release the device promptly, whatever state it is in."""

    def allow_delay(self, delay_s: float) -> None:
        """A hint, from any thread: samples may wait this long, to save wake-ups.

        A read may take that much longer. 0 wants them at once, and ends a read's wait.
        """

    def remarks(self) -> tuple[Remark, ...]:
        """What the driver has learnt about the open device. It is called from any thread, and never waits."""
        return ()

    @classmethod
    def devices(cls) -> list[Device]:
        return []

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def driver_names() -> list[str]:
    return sorted(entry_points(group="radard.drivers").names)


def find_driver(name: str) -> type[Driver[Any]]:
    for entry in entry_points(group="radard.drivers", name=name):
        driver: type[Driver[Any]] = entry.load()
        return driver
    raise RadardError(f"there is no driver {name!r}; choose from {', '.join(driver_names())}")


@dataclass
class Discovery:
    devices: list[tuple[str, Device]] = field(default_factory=list)
    # By driver: why it could not look.
    problems: dict[str, str] = field(default_factory=dict)


def discover(only_driver: str | None = None) -> Discovery:
    found = Discovery()
    for name in [only_driver] if only_driver else driver_names():
        driver = find_driver(name)
        try:
            found.devices += [(name, device) for device in driver.devices()]
        except RadardError as error:
            found.problems[name] = str(error)
    return found
