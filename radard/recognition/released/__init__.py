"""Opens models of formats 1 and 2. They hold no frames to make templates of, so their networks stay.

Format 1 holds no segmenter, and gets format 2's from this folder.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Annotated, Literal

import msgspec
import numpy as np

from radard.events import NO_GESTURE, Reason
from radard.recognition.classify import Classifier, Prediction, cnn, knn
from radard.recognition.classify.signature import signatures
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import HEADER_NAME, Header, Method, Model, Timing, shipped_parts
from radard.recognition.motion.motion import Motion
from radard.recognition.released import segmenter
from radard.recognition.released.points import GRAPH_PART, MISTAKES_PART, Corrected, Points
from radard.stream import CARRIER_LIMITS_HZ, SPEED_OF_LIGHT_MPS, StreamFormat

HEADER_PART = "released.json"
LONG_WAVES_M = (0.02, 0.05)


class SegmenterRules(msgspec.Struct, frozen=True):
    # From this probability, and after so many frames, a hand has come to rest.
    least_probability: float = 0.25
    least_rest_frames: Annotated[float, msgspec.Meta(ge=3)] = 4.3
    # A second place where a burst may have begun counts from this probability.
    least_start_probability: Annotated[float, msgspec.Meta(gt=0)] = 0.2
    # The hand surely moves from the first probability, and surely rests under the second.
    moving_probability: float = 0.6
    resting_probability: float = 0.18
    # Movement for this long after a gesture makes it part of something else.
    resumed_frames: int = 8


class ReleasedHeader(Timing, frozen=True, kw_only=True):
    method: Method | Literal["layered"]
    labels: tuple[str, ...]
    receivers: int
    quadrature: bool
    transform: Transform
    origin: str
    carriers_hz: tuple[float, float] = CARRIER_LIMITS_HZ
    finder: SegmenterRules = SegmenterRules()
    # A motion is doubted unless its echo is this far over the room's recent motion.
    over_room_db: float = 0.0
    # For each gesture that a longer wave cannot tell from a room, the carrier under which it is off.
    off_below_hz: dict[str, float] = msgspec.field(default_factory=dict)


def migrate(text: bytes, parts: Mapping[str, bytes]) -> Model:
    old = msgspec.json.decode(text, type=ReleasedHeader)
    if not 0 < len(old.holds_s) == len(old.labels):
        raise ValueError("it needs one hold time for each label")
    kept = {
        name: getattr(old, name) for name in ("receivers", "quadrature", "transform", "origin", "carriers_hz")
    }
    method = "embedding" if old.method == "layered" else old.method
    timing = Timing(old.pause_s, old.holds_s, old.paces)
    header = Header(method=method, labels=old.labels, classes=old.labels, timing=timing, **kept)
    lacking = {segmenter.SEGMENTER_PART: (files(__name__) / segmenter.SEGMENTER_PART).read_bytes()}
    return Model(header, {**lacking, **parts, **shipped_parts(), HEADER_PART: text})


@dataclass(frozen=True)
class _Layer:
    classifier: Classifier
    header: ReleasedHeader
    # Today's name for each of its labels.
    names: Mapping[str, str]

    def judge(self, motion: Motion, over_room_db: float) -> Prediction:
        found, carrier_hz = self.classifier.judge(motion), SPEED_OF_LIGHT_MPS / motion.frames.wavelength_m
        name = self.names.get(found.gesture, NO_GESTURE)
        if carrier_hz < self.header.off_below_hz.get(found.gesture, 0):
            return Prediction(name, -math.inf, Reason.UNKNOWN)
        penalty = 0.7 * min(max(self.header.over_room_db - over_room_db, 0), 7)
        return Prediction(name, found.log_odds - penalty, found.reason)


@dataclass(frozen=True)
class Layers:
    """A user's own gestures, their mistakes and a base model. The first that accepts a motion decides."""

    layers: list[_Layer]
    segmenter: bytes
    rules: SegmenterRules

    def judge(self, motion: Motion, over_room_db: float = math.inf) -> Prediction:
        found = []
        for layer in self.layers:
            if motion.frames.time_scale in layer.header.paces:
                found.append(layer.judge(motion, over_room_db))
                if found[-1].log_odds >= 0 or found[-1].reason == Reason.IGNORED:
                    return found[-1]
        unknown = Prediction(NO_GESTURE, -math.inf, Reason.UNKNOWN)
        return max(found, key=lambda each: each.log_odds, default=unknown)


def load(parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> Classifier:
    header = msgspec.json.decode(parts[HEADER_PART], type=ReleasedHeader)
    today = dict(zip(header.labels, labels, strict=True))
    layers = [
        replace(layer, names={label: today[name] for label, name in layer.names.items()})
        for layer in _layers(header, parts)
    ]
    # A trial shows damaged arrays now, and not at the first gesture.
    segmenter.read_layers(parts[segmenter.SEGMENTER_PART])
    noise = np.random.default_rng(0).standard_normal((500, receivers, 2), np.float32).view(np.complex64)
    frames = FrontEnd(StreamFormat(500, 24e9, receivers, header.quadrature)).feed(noise[..., 0])
    try:
        for layer in layers:
            layer.classifier.judge(
                Motion.cut(replace(frames, time_scale=layer.header.paces[0]), 0, len(frames))
            )
    except IndexError as error:
        raise ValueError("its examples have the wrong shape") from error
    return Layers(layers, parts[segmenter.SEGMENTER_PART], header.finder)


def _layers(header: ReleasedHeader, parts: Mapping[str, bytes]) -> Iterator[_Layer]:
    if header.method != "layered":
        yield _Layer(_classifier(header, parts), header, {label: label for label in header.labels})
        return
    shared = {name: part for name, part in parts.items() if name == GRAPH_PART}
    for folder in ("own/", "mistakes/", "base/"):
        inner = {name.removeprefix(folder): part for name, part in parts.items() if name.startswith(folder)}
        if inner or folder == "base/":
            own = msgspec.json.decode(inner[HEADER_NAME], type=ReleasedHeader)
            classifier = _classifier(own, shared | inner)
            names = {label: label for label in own.labels if folder == "own/"}
            if folder == "base/":
                names = msgspec.json.decode(parts["names.json"], type=dict[str, str])
                classifier = Corrected(classifier, parts) if MISTAKES_PART in parts else classifier
            yield _Layer(classifier, own, names)


def _classifier(header: ReleasedHeader, parts: Mapping[str, bytes]) -> Classifier:
    loaders: dict[str, Callable[..., Classifier]] = {"cnn": _Network, "knn": knn.load, "embedding": Points}
    return loaders[header.method](parts, header.labels, header.receivers)


class _Network:
    """Stricter at a long wave, and held to the outlines of its examples if it saw little but gestures."""

    class Description(msgspec.Struct):
        long_wave_doubt: float = 0.0

    def __init__(self, parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> None:
        self._network = cnn.load(parts, labels, receivers)
        self._known = knn.load(parts, labels, receivers) if knn.EXAMPLES_PART in parts else None
        self._penalty = msgspec.json.decode(
            parts[cnn.DESCRIPTION_PART], type=self.Description
        ).long_wave_doubt

    def judge(self, motion: Motion) -> Prediction:
        found = self._network.judge(motion)
        penalty = float(np.interp(motion.frames.wavelength_m, LONG_WAVES_M, (0, self._penalty)))
        found = replace(found, log_odds=found.log_odds - penalty)
        if not self._known:
            return found
        seen = signatures([motion])
        seen = replace(seen, envelopes=0 * seen.outline[..., :1], texture=0 * seen.outline[..., :1])
        familiarity = self._known.familiarity(seen, self._known.labels.index(found.gesture))
        return min(found, Prediction(found.gesture, familiarity, Reason.UNKNOWN), key=lambda p: p.log_odds)
