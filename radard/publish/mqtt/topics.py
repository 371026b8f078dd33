"""Where one daemon's messages go."""

import re
from dataclasses import dataclass
from urllib.parse import quote

ONLINE, OFFLINE = b"online", b"offline"
ON, OFF = b"ON", b"OFF"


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
