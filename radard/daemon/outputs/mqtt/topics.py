"""Where one daemon's messages go, and which of two daemons with one `node` may send there."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote

ONLINE = b"online"
OFFLINE = b"offline"
ON = b"ON"
OFF = b"OFF"


def level(name: str) -> str:
    """A name as one level of a topic: never a wildcard, nor a template to Home Assistant."""
    return re.sub(r"[^\w.-]", lambda found: quote(found[0], safe=""), name)


@dataclass(frozen=True)
class Topics:
    node: str

    @property
    def root(self) -> str:
        return f"radard/{level(self.node)}"

    @property
    def availability(self) -> str:
        return f"{self.root}/availability"

    @property
    def claim(self) -> str:
        return f"{self.root}/claim"

    @property
    def any_retained(self) -> list[str]:
        return [f"{self.root}/+/{end}" for end in ("status", "motion", "switch/+")]

    @property
    def any_command(self) -> list[str]:
        return [f"{self.root}/+/{end}" for end in ("pause", "sensitivity", "switch/+/set")]

    def status(self, sensor: str) -> str:
        return self._of(sensor, "status")

    def motion(self, sensor: str) -> str:
        return self._of(sensor, "motion")

    def dial(self, sensor: str) -> str:
        return self._of(sensor, "dial")

    def feedback(self, sensor: str) -> str:
        return self._of(sensor, "feedback")

    def pause(self, sensor: str) -> str:
        return self._of(sensor, "pause")

    def sensitivity(self, sensor: str) -> str:
        return self._of(sensor, "sensitivity")

    def switch(self, sensor: str, gesture: str) -> str:
        return self._of(sensor, "switch", gesture)

    def set_switch(self, sensor: str, gesture: str) -> str:
        return self._of(sensor, "switch", gesture, "set")

    def gesture(self, sensor: str, gesture: str) -> str:
        return self._of(sensor, "gesture", gesture)

    def any_gesture(self, sensor: str) -> str:
        return f"{self._of(sensor, 'gesture')}/+"

    def _of(self, *names: str) -> str:
        return "/".join([self.root, *map(level, names)])


# How long to wait for an objection, where the broker says that the node is online.
OBJECTION_S = 1.0
# A daemon that once gave way lets the other one restart without losing its place.
VACANT_S = 120.0


class Claim:
    """If two daemons used one node, one room's gesture would work the other's lamp.

    So each says who it is when it connects, the stronger claim is repeated, and the weaker daemon waits
    without touching anything. Names are random, because a copied SD card has the same host name.
    """

    def __init__(self) -> None:
        self.name = os.urandom(8).hex().encode()
        self.has_given_way = False

    def payload(self, holding: bool) -> bytes:
        """Of two payloads, the greater wins."""
        rank = 2 if holding else 0 if self.has_given_way else 1
        return b"%d %s" % (rank, self.name)

    def is_rival(self, payload: bytes) -> bool:
        return bool(re.fullmatch(rb"[012] [0-9a-f]{16}", payload)) and not payload.endswith(self.name)

    def wait_s(self, looks_taken: bool) -> float:
        return VACANT_S if self.has_given_way else OBJECTION_S * looks_taken
