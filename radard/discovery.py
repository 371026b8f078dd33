"""Asks every driver what is plugged in."""

from dataclasses import dataclass, field

from radard.driver import Device, driver_names, find_driver
from radard.errors import RadardError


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
