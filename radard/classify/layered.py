"""A user's own examples laid over a finished model, which may be of any method and is left as it is."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from radard.classify.model import HEADER_NAME, Header, Model
from radard.classify.verdict import ACCEPT_FROM, Classifier, Verdict
from radard.motion.motion import Motion
from radard.reasons import Reason

NAMES_PART = "names.json"
# A false event resembles the true gesture by its nature, so only a close match overrules the base.
VETO_FROM = 0.9
# The surer the base is, the closer the match must be; but a near copy of a mistake always wins.
NEAR_COPY = 0.9999


@dataclass(frozen=True)
class Layered:
    base: Classifier
    # What each label of the base is now called. A forgotten one is absent.
    names: Mapping[str, str]
    # Knows the gestures that the user has shown.
    own: Classifier | None
    # Knows the motions that the base got wrong, each by the label that the base gave it.
    mistakes: Classifier | None

    def judge(self, motion: Motion) -> Verdict:
        own = [self.own.judge(motion)] if self.own else []
        claimed = any(verdict.confidence >= ACCEPT_FROM for verdict in own)
        base = self._judge_by_base(motion, claimed)
        return max([*own, base], key=lambda verdict: verdict.confidence)

    def _judge_by_base(self, motion: Motion, claimed: bool) -> Verdict:
        verdict = self.base.judge(motion)
        if verdict.gesture not in self.names:
            return Verdict(min(self.names.values()), 0.0, Reason.UNKNOWN)
        name = self.names[verdict.gesture]
        veto_from = ACCEPT_FROM if claimed else min(max(VETO_FROM, verdict.confidence), NEAR_COPY)
        mistake = self.mistakes.judge(motion) if self.mistakes else None
        if mistake and mistake.gesture == verdict.gesture and mistake.confidence >= veto_from:
            return Verdict(name, min(verdict.confidence, 1 - mistake.confidence), Reason.NO_GESTURE)
        return Verdict(name, verdict.confidence, verdict.doubt)


def pack(
    base: Model, names: Mapping[str, str], own: Model | None, mistakes: Model | None
) -> dict[str, bytes]:
    """The parts of a layered model: each layer is a whole model in a folder of its own."""
    parts = {NAMES_PART: msgspec.json.encode(names)}
    for folder, layer in {"base": base, "own": own, "mistakes": mistakes}.items():
        if layer:
            files = {HEADER_NAME: msgspec.json.encode(layer.header), **layer.parts}
            parts |= {f"{folder}/{name}": content for name, content in files.items()}
    return parts


def load(model: Model) -> Layered:
    names = msgspec.json.decode(model.parts[NAMES_PART], type=dict[str, str])
    base = _unpack(model, "base/")
    if not (base and names and set(names.values()) <= set(model.labels)):
        raise ValueError("its layers do not match its gestures")
    return Layered(base, names, _unpack(model, "own/"), _unpack(model, "mistakes/"))


def _unpack(model: Model, folder: str) -> Classifier | None:
    parts = {name.removeprefix(folder): part for name, part in model.parts.items() if name.startswith(folder)}
    if not parts:
        return None
    return Model(msgspec.json.decode(parts.pop(HEADER_NAME), type=Header), parts).classifier
