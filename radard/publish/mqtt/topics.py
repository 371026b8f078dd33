"""Where one daemon's messages go."""

import re
from dataclasses import dataclass
from urllib.parse import quote

ONLINE, OFFLINE = b"online", b"offline"
PAUSED_BY_COMMAND = {b"ON": True, b"OFF": False}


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
    def any_status(self) -> str:
        return f"{self.root}/+/status"

    @property
    def any_pause(self) -> str:
        return f"{self.root}/+/pause"

    def status(self, sensor: str) -> str:
        return f"{self.root}/{level(sensor)}/status"

    def pause(self, sensor: str) -> str:
        return f"{self.root}/{level(sensor)}/pause"

    def gesture(self, sensor: str, gesture: str) -> str:
        return f"{self.root}/{level(sensor)}/gesture/{level(gesture)}"

    def any_gesture(self, sensor: str) -> str:
        return f"{self.root}/{level(sensor)}/gesture/+"
