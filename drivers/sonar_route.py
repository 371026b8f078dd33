"""Where a sonar's tone goes, and whether it may be played there now."""

import math
import time

from radard.errors import DeviceError

from .cards import Card, choose_card
from .sonar_faults import FILTERED, route_fault
from .sound_server import Node, ServerState, Side, ask_server

# ALSA's devices that lead to a sound server, best first.
SERVER_CARDS = ("pipewire", "pulse", "default")
# While the sonar waits, it asks the sound server this often.
POLL_S = 2.0
# A tone that nobody measured may have been in someone's ears, so each wait is longer than the last.
FIRST_WAIT_S = 4.0
WAIT_GROWTH = 4.0
MAX_WAIT_S = 600.0
# A tone that worked for this long starts the waits anew.
PROVEN_S = 60.0

# A card, and the sound server's device behind it if one is named.
Choice = tuple[Card, str | None]


class Route:
    """Every check raises DeviceError if the sonar must stay silent."""

    def __init__(self, device: str | None, output_device: str | None, allow_headphones: bool) -> None:
        self._names: dict[Side, str | None] = {"source": device, "sink": output_device}
        self._allow_headphones = allow_headphones
        self._server = ServerState()
        self._fault = ""
        self._wait_s = FIRST_WAIT_S
        self._ask_at_s = self._retry_at_s = -math.inf

    @property
    def known(self) -> bool:
        return "sink" in self._server.in_use

    @property
    def filtered(self) -> bool:
        return any(node.filtered for node in self._server.in_use.values())

    def check_before_opening(self) -> None:
        """From what the server would choose. A wait ends early if its devices or volumes change."""
        if (now_s := time.monotonic()) >= self._ask_at_s:
            before, self._server = self._server, ask_server()
            if (before.nodes, before.defaults) != (self._server.nodes, self._server.defaults):
                self._retry_at_s = -math.inf
            fault = route_fault(self._expected("sink"), self._expected("source"), self._allow_headphones)
            if not fault and now_s >= self._retry_at_s:
                return
            self._fault, self._ask_at_s = fault or self._fault, now_s + POLL_S
        raise DeviceError(self._fault)

    def check(self, pid: int) -> None:
        """From where the streams of this process really go."""
        self._server = ask_server(pid)
        in_use = self._server.in_use
        if fault := route_fault(in_use.get("sink"), in_use.get("source"), self._allow_headphones):
            raise self._wait(fault)

    def back_off(self, fault: str, worked_s: float = 0.0) -> DeviceError:
        """The error for a tone that was played and not heard."""
        if worked_s > PROVEN_S:
            self._wait_s = FIRST_WAIT_S
        return self._wait(FILTERED if self.filtered else fault)

    def choose_cards(self, inputs: list[Card], outputs: list[Card]) -> tuple[Choice, Choice]:
        microphone, source = self._choose(
            "source", inputs, [card for card in inputs if card["default_input"]]
        )
        usual = [card for card in outputs if card["index"] == microphone["index"]]
        usual += [card for card in outputs if card["default_output"]]
        return (microphone, source), self._choose("sink", outputs, usual)

    def _wait(self, fault: str) -> DeviceError:
        self._fault, self._retry_at_s = fault, time.monotonic() + self._wait_s
        self._wait_s = min(WAIT_GROWTH * self._wait_s, MAX_WAIT_S)
        return DeviceError(fault)

    def _expected(self, side: Side) -> Node | None:
        """With no name of its own, the speaker is on the microphone's card."""
        name = self._names[side] or self._names["source"]
        if node := self._server.find(side, self._names[side]):
            return node
        is_served = not name or name.casefold() in SERVER_CARDS or self._server.find("source", name)
        return self._server.default(side) if is_served else None

    def _choose(self, side: Side, cards: list[Card], usual: list[Card]) -> Choice:
        name = self._names[side]
        served = [card for each in SERVER_CARDS for card in cards if card["name"] == each]
        node = self._server.find(side, name)
        if node and served and all(card["name"] != name for card in cards):
            return served[0], node.name
        if name:
            return choose_card(name, cards, "device" if side == "source" else "output_device"), None
        if not usual:
            what = "microphone" if side == "source" else "speaker"
            raise DeviceError(f"there is no {what}, or it is in use; plug one in, or see `radard devices`")
        return usual[0], None
