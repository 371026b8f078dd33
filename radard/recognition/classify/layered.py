"""A user's own examples laid over a finished model, which may be of any method and is left as it is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec

from radard.events import Reason
from radard.recognition.classify import ACCEPT_FROM, Classifier, Prediction
from radard.recognition.classify.mistakes import PART as MISTAKES_PART
from radard.recognition.classify.mistakes import Mistakes
from radard.recognition.model import ENCODER_PART, FINDER_PART, HEADER_NAME, Header, Model
from radard.recognition.motion.motion import Motion
from radard.stream import SPEED_OF_LIGHT_MPS

NAMES_PART = "names.json"
SHARED_PARTS = (FINDER_PART, ENCODER_PART)


@dataclass(frozen=True)
class FormatOneMistakes:
    """Format 1 keeps them as a nearest-neighbour model, which has to be surer than the base is."""

    classifier: Classifier

    def overrules(self, motion: Motion, prediction: Prediction, claimed: bool) -> bool:
        needed = ACCEPT_FROM if claimed else min(max(0.9, prediction.confidence), 0.9999)
        return self.classifier.judge(motion).confidence >= needed


@dataclass(frozen=True)
class Layered:
    base: Model
    # What each label of the base is now called. A forgotten one is absent.
    names: Mapping[str, str]
    # Knows the gestures that the user has shown.
    own: Model | None
    mistakes: Mistakes | FormatOneMistakes | None

    def judge(self, motion: Motion) -> Prediction:
        own = []
        if self.own:
            own = [replace(self.own.classifier.judge(motion), over_room_db=self.own.header.over_room_db)]
        claimed = any(prediction.confidence >= ACCEPT_FROM for prediction in own)
        base = self._judge_by_base(motion, claimed)
        ignored = base.doubt == Reason.IGNORED and not claimed
        return base if ignored else max([*own, base], key=lambda prediction: prediction.confidence)

    def _judge_by_base(self, motion: Motion, claimed: bool) -> Prediction:
        header = self.base.header
        prediction = self.base.classifier.judge(motion) if motion.frames.pace in header.paces else None
        if not prediction or prediction.gesture not in self.names:
            return Prediction(min(self.names.values()), 0.0, Reason.UNKNOWN)
        name = self.names[prediction.gesture]
        if SPEED_OF_LIGHT_MPS / motion.frames.wavelength_m < header.off_below_hz.get(prediction.gesture, 0):
            return Prediction(name, 0.0, Reason.WAVELENGTH)
        if self.mistakes and self.mistakes.overrules(motion, prediction, claimed):
            passed = prediction.confidence >= ACCEPT_FROM
            return Prediction(name, 0.0, Reason.IGNORED if passed else prediction.doubt)
        return Prediction(name, prediction.confidence, prediction.doubt)


def pack(
    base: Model, names: Mapping[str, str], own: Model | None, mistakes: Mistakes | None
) -> dict[str, bytes]:
    """Each layer is a whole model in a folder of its own, but for the networks that they share."""
    parts = {NAMES_PART: msgspec.json.encode(names), FINDER_PART: base.finder}
    parts |= mistakes.parts() if mistakes else {}
    for folder, layer in {"own": own, "base": base}.items():
        if layer:
            parts[f"{folder}/{HEADER_NAME}"] = msgspec.json.encode(layer.header)
            for name, content in layer.parts.items():
                if name not in SHARED_PARTS or parts.setdefault(name, content) != content:
                    parts[f"{folder}/{name}"] = content
    return parts


def load(model: Model) -> Layered:
    names = msgspec.json.decode(model.parts[NAMES_PART], type=dict[str, str])
    base, own, format_one = (_unpack(model, folder) for folder in ("base/", "own/", "mistakes/"))
    if not (base and base.classifier and names and set(names.values()) <= set(model.labels)):
        raise ValueError("its layers do not match its gestures")
    old = FormatOneMistakes(format_one.classifier) if format_one else None
    mistakes = Mistakes.load(model) if MISTAKES_PART in model.parts else old
    return Layered(base, names, own if own and own.classifier else None, mistakes)


def _unpack(model: Model, folder: str) -> Model | None:
    parts = {name.removeprefix(folder): part for name, part in model.parts.items() if name.startswith(folder)}
    if not parts:
        return None
    shared = {name: model.parts[name] for name in SHARED_PARTS if name in model.parts}
    return Model(msgspec.json.decode(parts.pop(HEADER_NAME), type=Header), shared | parts)
