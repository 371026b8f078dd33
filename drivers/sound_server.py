"""What PipeWire or PulseAudio knows about its speakers and microphones, and which of them a process uses."""

import json
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

QUERY_TIMEOUT_S = 2.0
# In a form factor, or in the name or type of the active port.
WORN = re.compile("headphone|headset|hands.?free|handset", re.IGNORECASE)
FILTER = re.compile("echo.?cancel|noise|easyeffects", re.IGNORECASE)

Side = Literal["sink", "source"]
SIDES: tuple[Side, ...] = ("sink", "source")


@dataclass(frozen=True)
class Node:
    """A sink or a source. A virtual one also has the flags of the devices behind it."""

    name: str
    description: str
    muted: bool
    # Of a sink, on the server's own scale. A call keeps changing a source's, which says nothing to us.
    volume: float
    # PipeWire tells it only while the device runs, so it does not count as a change.
    rate_hz: int | None = field(compare=False)
    headphones: bool
    bluetooth: bool
    filtered: bool

    def leading_to(self, others: Iterable["Node"]) -> "Node":
        path = [self, *others]
        flags = ("muted", "headphones", "bluetooth", "filtered")
        return replace(self, **{flag: any(getattr(node, flag) for node in path) for flag in flags})  # type: ignore[arg-type]


@dataclass
class ServerState:
    """Empty where no server answers."""

    nodes: dict[Side, list[Node]] = field(default_factory=lambda: {side: [] for side in SIDES})
    defaults: dict[Side, str | None] = field(default_factory=dict)
    # Where the streams of the process that was asked about go.
    in_use: dict[Side, Node] = field(default_factory=dict)

    def find(self, side: Side, name: str | None) -> Node | None:
        wanted = (name or "").casefold()
        matches = (n for n in self.nodes[side] if wanted in (n.name.casefold(), n.description.casefold()))
        return next(matches, None) if name else None

    def default(self, side: Side) -> Node | None:
        return self.find(side, self.defaults.get(side))


def ask_server(pid: int | None = None) -> ServerState:
    """Each server's own tool: `pactl` is often absent beside PipeWire."""
    for ask in (_ask_pipewire, _ask_pulseaudio):
        with suppress(OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
            # PipeWire also runs for video alone, beside PulseAudio.
            if (server := ask(pid)).nodes["sink"]:
                return server
    return ServerState()


def _json_from(*command: str) -> Any:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=QUERY_TIMEOUT_S, check=True
    )
    # pw-dump adds more documents if the graph changes while it prints.
    return json.JSONDecoder(strict=False).raw_decode(done.stdout.decode(errors="replace").lstrip())[0]


def _node(
    side: Side, name: str, description: str, kinds: str, muted: bool, volume: float, rate_hz: Any
) -> Node:
    """`kinds` holds the words of its form factor, its active port and its driver."""
    bluetooth = "bluez" in f"{name} {kinds}"
    # Most Bluetooth sinks are worn, and cheap ones do not say so.
    headphones = side == "sink" and bool(WORN.search(kinds) or (bluetooth and "speaker" not in kinds))
    filtered = bool(FILTER.search(f"{name} {kinds}")) and not bluetooth
    volume = volume if side == "sink" else 1.0
    return Node(name, description or name, muted, volume, rate_hz, headphones, bluetooth, filtered)


def _ask_pipewire(pid: int | None) -> ServerState:
    dump = _json_from("pw-dump", "--no-colors")
    infos = {each["id"]: each["info"] for each in dump if each.get("info")}
    props = {number: info.get("props") or {} for number, info in infos.items()}
    links = [(i["output-node-id"], i["input-node-id"]) for i in infos.values() if "output-node-id" in i]
    metadata = {entry["key"]: entry["value"] for each in dump for entry in each.get("metadata") or ()}
    server = ServerState()
    for side in SIDES:
        steps = links if side == "sink" else [(end, start) for start, end in links]
        # The two halves of a filter or a loopback are joined by a group, and not by a link.
        groups = {
            number: each["node.link-group"] for number, each in props.items() if "node.link-group" in each
        }
        paths = steps + [(a, b) for a in groups for b in groups if groups[a] == groups[b]]
        own = {
            number: _pipewire_node(side, info, infos.get(props[number].get("device.id"), {}))
            for number, info in infos.items()
            if props[number].get("media.class", "").startswith((f"Audio/{side.title()}", "Audio/Duplex"))
        }
        nodes = {n: node.leading_to(own[m] for m in _reach(n, paths) & own.keys()) for n, node in own.items()}
        server.nodes[side] = list(nodes.values())
        server.defaults[side] = metadata.get(f"default.audio.{side}", {}).get("name")
        for stream, device in steps:
            # PipeWire's own ALSA plugin puts the process on the client, and PulseAudio's on the stream.
            owner = props.get(props[stream].get("client.id"), {}) | props[stream]
            if device in nodes and str(owner.get("application.process.id", "")) == str(pid):
                muted = nodes[device].muted or _pipewire_volume(infos[stream])[0]
                server.in_use[side] = replace(nodes[device], muted=muted)
    return server


def _pipewire_node(side: Side, info: Any, card: Any) -> Node:
    props = (card.get("props") or {}) | info["props"]
    routes = (card.get("params") or {}).get("Route") or ()
    ports = [each for each in routes if str(each.get("device")) == str(props.get("card.profile.device"))]
    kinds = [props.get("device.form-factor"), props.get("device.api")]
    kinds += [(port.get("name"), port.get("info")) for port in ports]
    formats = (info.get("params") or {}).get("Format") or [{}]
    names = props["node.name"], props.get("node.description")
    return _node(side, *names, str(kinds), *_pipewire_volume(info), formats[0].get("rate"))


def _pipewire_volume(info: Any) -> tuple[bool, float]:
    controls = ((info.get("params") or {}).get("Props") or [{}])[0]
    volume = max(controls.get("channelVolumes") or [1.0])
    return bool(controls.get("mute") or not volume), volume


def _reach(start: Any, steps: list[tuple[Any, Any]]) -> set[Any]:
    reached = {start}
    while more := {end for begin, end in steps if begin in reached} - reached:
        reached |= more
    return reached


def _ask_pulseaudio(pid: int | None) -> ServerState:
    listing, info = (_json_from("pactl", "--format=json", command) for command in ("list", "info"))
    server = ServerState()
    for side, streams in zip(SIDES, (listing["sink_inputs"], listing["source_outputs"]), strict=True):
        devices = listing[f"{side}s"]
        own = {each["name"]: _pulseaudio_node(side, each) for each in devices}
        masters = [(each["name"], each["properties"].get("device.master_device")) for each in devices]
        nodes = {
            each["index"]: own[each["name"]].leading_to(
                own[m] for m in _reach(each["name"], masters) & own.keys()
            )
            for each in devices
        }
        server.nodes[side] = list(nodes.values())
        server.defaults[side] = info[f"default_{side}_name"]
        clients = {str(each["index"]): each["properties"] for each in listing["clients"]}
        for stream in streams:
            owner = clients.get(str(stream.get("client")), {}) | stream["properties"]
            if (node := nodes.get(stream[side])) and owner.get("application.process.id") == str(pid):
                server.in_use[side] = replace(node, muted=node.muted or _pulseaudio_volume(stream)[0])
    return server


def _pulseaudio_node(side: Side, device: Any) -> Node:
    ports = [port.get("type") for port in device.get("ports", ()) if port["name"] == device["active_port"]]
    kinds = [device["properties"].get("device.form_factor"), device["driver"], device["active_port"], ports]
    rate = re.search(r"(\d+)Hz", device["sample_specification"])
    names = device["name"], device["description"]
    return _node(side, *names, str(kinds), *_pulseaudio_volume(device), rate and int(rate[1]))


def _pulseaudio_volume(part: Any) -> tuple[bool, float]:
    volume = max((channel["value"] for channel in part.get("volume", {}).values()), default=1)
    return bool(part.get("mute") or not volume), volume
