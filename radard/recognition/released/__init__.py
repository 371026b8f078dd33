"""Opens models of formats 1 and 2. They hold no frames to make templates of, so their classifiers stay."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from radard.events import NO_GESTURE, Reason
from radard.recognition.classify import Classifier, Prediction, cnn, knn
from radard.recognition.classify.signature import signatures
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import HEADER_NAME, Header, Method, Model, Timing, shipped_parts
from radard.recognition.motion.motion import Motion
from radard.stream import CARRIER_LIMITS_HZ

HEADER_PART = "released.json"


class ReleasedHeader(Timing, frozen=True, kw_only=True):
    method: Method | Literal["layered"]
    labels: tuple[str, ...]
    receivers: int
    quadrature: bool
    transform: Transform
    origin: str
    carriers_hz: tuple[float, float] = CARRIER_LIMITS_HZ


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
    parts = {name: part for name, part in parts.items() if name != "finder.npz"}
    return Model(header, {**parts, **shipped_parts(), HEADER_PART: text})


def load(parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> Classifier:
    header = msgspec.json.decode(parts[HEADER_PART], type=ReleasedHeader)
    return _Layers(
        [(_classifier(header, parts), dict(zip(header.labels, labels, strict=True)), header.paces)]
    )


def _classifier(header: ReleasedHeader, parts: Mapping[str, bytes]) -> Classifier:
    arguments = parts, header.labels, header.receivers
    if header.method == "knn":
        return knn.load(*arguments)
    if header.method == "cnn":
        return (
            _Outlined(cnn.load(*arguments), knn.load(*arguments))
            if knn.PART in parts
            else cnn.load(*arguments)
        )
    if header.method == "embedding":
        from radard.recognition.released.points import Points

        return Points(*arguments)
    layers = []
    for folder in ("own/", "mistakes/", "base/"):
        if inner := {
            name.removeprefix(folder): part for name, part in parts.items() if name.startswith(folder)
        }:
            shared = {name: part for name, part in parts.items() if name.endswith("encoder.onnx")}
            own = msgspec.json.decode(inner[HEADER_NAME], type=ReleasedHeader)
            classifier = _classifier(own, shared | inner)
            names = {label: label for label in own.labels if folder == "own/"}
            if folder == "base/":
                names = msgspec.json.decode(parts["names.json"], type=dict[str, str])
                if "mistakes.npz" in parts:
                    from radard.recognition.released.points import Corrected

                    classifier = Corrected(classifier, parts)
            layers.append((classifier, names, own.paces))
    if not layers or not {name for _, names, _ in layers for name in names.values()} <= set(header.labels):
        raise ValueError("its layers do not match its gestures")
    return _Layers(layers)


@dataclass(frozen=True)
class _Layers:
    """The first that accepts a motion decides. Each has its names for its labels, and its paces."""

    layers: list[tuple[Classifier, dict[str, str], tuple[int, ...]]]

    def judge(self, motion: Motion) -> Prediction:
        found = [Prediction(NO_GESTURE, -700, Reason.UNKNOWN)]
        for classifier, names, paces in self.layers:
            if motion.frames.pace in paces:
                prediction = classifier.judge(motion)
                found.append(replace(prediction, gesture=names.get(prediction.gesture, NO_GESTURE)))
                if prediction.log_odds >= 0:
                    break
        return max(reversed(found), key=lambda each: max(each.log_odds, -700))


@dataclass(frozen=True)
class _Outlined:
    """A network that saw little but gestures, held to the outlines of its examples."""

    network: Classifier
    known: knn.NearestNeighbour

    def judge(self, motion: Motion) -> Prediction:
        prediction, seen = self.network.judge(motion), signatures([motion])
        seen = replace(seen, envelopes=0 * seen.outline[..., :1], texture=0 * seen.outline[..., :1])
        familiarity = self.known.familiarity(seen, self.known.labels.index(prediction.gesture))
        return min(
            prediction, Prediction(prediction.gesture, familiarity, Reason.UNKNOWN), key=lambda p: p.log_odds
        )
