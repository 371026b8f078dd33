"""Names for sound cards that go on meaning the same card.

PortAudio calls a card "CARD: STREAM (hw:N,M)", and leaves out one that is in use. N changes between boots.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from radard.errors import DeviceError

KERNEL_CARDS = Path("/proc/asound/cards")
# A card's number, its make, and its USB socket if it has one.
KERNEL_ENTRY = re.compile(r"^ *(\d+) \[.*?\]: .*? - (.*)\n(?:.* at (usb-[^,\s]+))?", re.MULTILINE)
# What ends a name: ALSA's number, or the USB socket.
PLACE = re.compile(r"\s*\(((?:plug)?hw:(\d+),\d+|usb-\S+)\)$")
# The stream of every USB card has this name, so it picks none of them.
USB_STREAM = ": usb audio"

Card = dict[str, Any]


def locate(cards: list[Card]) -> list[Card]:
    """Adds `socket`, and `twins`, which counts the other cards of the same make, in use or not."""
    try:
        entries = KERNEL_ENTRY.findall(KERNEL_CARDS.read_text(errors="replace"))
    except OSError:
        entries = []
    makes = Counter(make for _, make, _ in entries)
    facts = {number: {"socket": socket, "twins": makes[make] - 1} for number, make, socket in entries}
    places = [PLACE.search(card["name"]) for card in cards]
    return [
        card | facts.get(place[2], {}) if place else card for card, place in zip(cards, places, strict=True)
    ]


def lasting_name(card: Card, cards: list[Card]) -> str:
    """What to write in the settings."""
    name = _without_place(card["name"])
    if not card.get("twins") and [_without_place(each["name"]) for each in cards].count(name) == 1:
        return name
    return f"{name} ({card['socket']})" if card.get("socket") else str(card["name"])


def choose_card(wanted: str, cards: list[Card], key: str = "device") -> Card:
    part, place = _without_place(wanted).casefold(), PLACE.search(wanted)
    # A card in another place may be one of the same make in another room.
    placed = [card for card in cards if not place or _is_at(card, place[1])]
    names = [_without_place(card["name"]).casefold() for card in placed]
    matches = [card for card, name in zip(placed, names, strict=True) if name == part] or [
        card
        for card, name in zip(placed, names, strict=True)
        if part in (name if ":" in part else name.removesuffix(USB_STREAM))
    ]
    if not matches:
        moved = ", as its number may have changed" if place and place[2] else ""
        raise DeviceError(
            f"the sound card {wanted!r} is absent or in use; plug it in, or see `radard devices`{moved}"
        )
    if len(matches) > 1 or (matches[0].get("twins") and not place):
        choices = " or ".join(repr(lasting_name(card, cards)) for card in matches)
        busy = ", or to the name of its twin, which is in use" if len(matches) == 1 else ""
        raise DeviceError(f"several sound cards match {wanted!r}; set {key} to {choices}{busy}")
    return matches[0]


def _without_place(name: str) -> str:
    return PLACE.sub("", name)


def _is_at(card: Card, place: str) -> bool:
    return place == card.get("socket") or str(card["name"]).endswith(f"({place})")
