"""The model file: a zip of `model.json`, the encoder, the score, templates and any classifier.

It holds no code.
"""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import structs

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.files import write_atomically
from radard.recognition.classify import Classifier
from radard.recognition.encoder import STEP_S, read_layers
from radard.recognition.front_end.stft import Transform
from radard.recognition.matching import LONGEST_HOLD_STEPS
from radard.recognition.score import read_score
from radard.recognition.templates import PART as TEMPLATES_PART
from radard.recognition.templates import Template, read_templates, write_templates
from radard.stream import CARRIER_LIMITS_HZ, StreamFormat

FORMAT_VERSION = 3
HEADER_NAME = "model.json"
MAX_MODEL_BYTES = 256 << 20
SUFFIX = ".model"
ENCODER_PART = "encoder.npz"
SCORE_PART = "score.npz"

Method = Literal["embedding", "knn", "cnn"]
Wait = Annotated[float, msgspec.Meta(gt=0, le=2)]
Pace = Annotated[int, msgspec.Meta(ge=1, le=8)]


class NetworkError(RadardError):
    """A network does not load, or does not fit. The message says what was expected."""


class Version(msgspec.Struct):
    format_version: int


class Timing(msgspec.Struct, frozen=True):
    """Formats 1 and 2 have no templates. Their classifier is asked about each motion that comes to rest."""

    # A motion goes on through any rest shorter than this.
    pause_s: Wait
    # For each class, the rest after which it is announced.
    holds_s: tuple[Wait, ...]
    # How many times faster than life it looks at the stream. The times above are at that scale.
    paces: Annotated[tuple[Pace, ...], msgspec.Meta(min_length=1, max_length=3)] = (1,)


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    method: Method
    labels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    receivers: int
    quadrature: bool
    transform: Transform
    origin: str
    carriers_hz: tuple[float, float] = CARRIER_LIMITS_HZ
    # The label for each class of its classifier, if it has one. NO_GESTURE stands for a forgotten gesture.
    classes: tuple[str, ...] = ()
    timing: Timing | None = None


@dataclass(frozen=True)
class Model:
    header: Header
    parts: dict[str, bytes] = field(repr=False)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.header.labels

    @property
    def receivers(self) -> int:
        return self.header.receivers

    @property
    def quadrature(self) -> bool:
        return self.header.quadrature

    @property
    def paces(self) -> tuple[int, ...]:
        return tuple(sorted({1, *self.header.timing.paces})) if self.header.timing else (1,)

    @property
    def longest_hold_s(self) -> float:
        """The longest that a gesture is rightly announced after its end."""
        return LONGEST_HOLD_STEPS * STEP_S * max(self.paces)

    @cached_property
    def templates(self) -> list[Template]:
        return read_templates(self.parts)

    @cached_property
    def classifier(self) -> Classifier | None:
        if not self.header.classes:
            return None
        # Imported by name, so that no other model pays for onnxruntime.
        name = (
            "released"
            if self.header.timing
            else "classify.cnn"
            if self.header.method == "cnn"
            else "classify.knn"
        )
        module = import_module(f"radard.recognition.{name}")
        classifier: Classifier = module.load(self.parts, self.header.classes, self.receivers)
        return classifier

    def with_templates(self, templates: Sequence[Template], classes: Sequence[str] | None = None) -> Self:
        """With these in place of its own and, if given, other labels for its classifier's classes."""
        classes = self.header.classes if classes is None else tuple(classes)
        labels = tuple(sorted({*classes, *(each.label for each in templates)} - {NO_GESTURE}))
        parts = {name: part for name, part in self.parts.items() if name != TEMPLATES_PART}
        parts |= {TEMPLATES_PART: write_templates(templates)} if templates else {}
        return type(self)(structs.replace(self.header, labels=labels, classes=classes), parts)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A label that is not in `names` stays. One that becomes NO_GESTURE is a motion to ignore."""
        templates = [replace(each, label=names.get(each.label, each.label)) for each in self.templates]
        return self.with_templates(templates, [names.get(label, label) for label in self.header.classes])

    def view_of(self, stream: StreamFormat) -> StreamFormat:
        """The stream as this model reads it, or a refusal. A one-channel model reads I alone."""
        if stream.receivers != self.receivers:
            raise RadardError(
                f"the model is for {self.receivers} receiver(s) but the signal has {stream.receivers};"
                " choose another model, or teach one on this sensor"
            )
        if self.quadrature and not stream.quadrature:
            raise RadardError(
                "the model needs I and Q, but this signal has one channel, so direction is lost;"
                " teach or train a model on this sensor"
            )
        low_hz, high_hz = self.header.carriers_hz
        if not low_hz <= stream.carrier_hz <= high_hz:
            raise RadardError(
                f"the model is for carriers from {low_hz / 1e9:g} to {high_hz / 1e9:g} GHz, but the"
                f" signal's is {stream.carrier_hz / 1e9:.4g} GHz; choose another model, or teach one"
            )
        return replace(stream, quadrature=self.quadrature)


@cache
def shipped_parts() -> Mapping[str, bytes]:
    """What every new model starts from."""
    return {name: (files("radard_models") / name).read_bytes() for name in (ENCODER_PART, SCORE_PART)}


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("radard_models"))).glob(f"*{SUFFIX}"))}


def as_model(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def load_model(name: str | Path) -> Model:
    """`name` is a file's path or, where there is no such file, a shipped model's name."""
    shipped = shipped_models()
    path = Path(name) if Path(name).is_file() else shipped.get(str(name), Path(name))
    if not path.is_file():
        raise RadardError(f"there is no model {name}; give a model file, or one of: {', '.join(shipped)}")
    if path.suffix.lower() == ".onnx":
        raise RadardError(f"{name} is a bare network; `radard import` makes a model of it")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise RadardError(f"{name} unpacks to more than {MAX_MODEL_BYTES >> 20} MB, a model's limit")
            parts = {member: archive.read(member) for member in archive.namelist()}
        text = parts.pop(HEADER_NAME)
        if (version := msgspec.json.decode(text, type=Version).format_version) > FORMAT_VERSION:
            raise RadardError(
                f"{name} has model format {version}, newer than this radard reads; upgrade radard"
            )
        if version < FORMAT_VERSION:
            model: Model = import_module("radard.recognition.released").migrate(text, parts)
        else:
            model = Model(msgspec.json.decode(text, type=Header), parts)
        # A damaged part shows now, and not at the first gesture.
        _ = model.classifier, read_layers(model.parts[ENCODER_PART]), read_score(model.parts[SCORE_PART])
        if {*model.header.classes, *(each.label for each in model.templates)} - {NO_GESTURE} != {
            *model.labels
        }:
            raise ValueError("its templates do not match its gestures")
    except NetworkError as error:
        raise RadardError(f"{name}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise RadardError(f"{name} is damaged or not a radard model ({error}); train it again") from error
    return model


def save_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    header = msgspec.json.format(msgspec.json.encode(model.header))
    with write_atomically(path, overwrite=overwrite) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {HEADER_NAME: header, **model.parts}.items():
            # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
