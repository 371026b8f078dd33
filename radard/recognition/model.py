"""The model file: a zip of `model.json` and the classifier's own parts. It holds no code."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from radard.errors import RadardError
from radard.files import write_atomically
from radard.recognition.classify import Classifier
from radard.recognition.front_end.stft import Transform
from radard.recognition.motion.finder import FinderRules
from radard.recognition.motion.network import read_layers, shipped_finder
from radard.stream import CARRIER_LIMITS_HZ, StreamFormat

FORMAT_VERSION = 2
HEADER_NAME = "model.json"
MAX_MODEL_BYTES = 256 << 20
SUFFIX = ".model"
FINDER_PART = "finder.npz"
ENCODER_PART = "encoder.onnx"

Method = Literal["embedding", "knn", "cnn"]
Wait = Annotated[float, msgspec.Meta(gt=0, le=2)]
Pace = Annotated[int, msgspec.Meta(ge=1, le=8)]


class NetworkError(RadardError):
    """A network does not load, or does not fit. The message says what was expected."""


class Version(msgspec.Struct):
    format_version: int


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    method: Method | Literal["layered"]
    labels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    receivers: int
    quadrature: bool
    transform: Transform
    # A motion goes on through any rest shorter than this.
    pause_s: Wait
    # For each label, the rest after which it is announced: longer where it may begin another gesture.
    holds_s: tuple[Wait, ...]
    # Hardly any gesture is briefer, so a daemon may leave a still scene unwatched for this long.
    shortest_s: Wait = 0.1
    origin: str
    # Format 1 has none of the rest, and so gets these defaults.
    finder: FinderRules = FinderRules()
    # How many times faster than life it looks at the stream. The times above are at that pace.
    paces: Annotated[tuple[Pace, ...], msgspec.Meta(min_length=1, max_length=3)] = (1,)
    # From the least sensitive setting to the most, the odds that a gesture needs fall this many times.
    sensitivity_range: Annotated[float, msgspec.Meta(ge=1, le=1e12)] = 25.0
    # A motion is doubted unless its echo is this far over the room's recent motion.
    over_room_db: Annotated[float, msgspec.Meta(ge=-100, le=30)] = 0.0
    carriers_hz: tuple[float, float] = CARRIER_LIMITS_HZ
    # For each gesture that a longer wave cannot tell from a room, the carrier under which it is off.
    off_below_hz: dict[str, float] = {}

    def __post_init__(self) -> None:
        if len(self.holds_s) != len(self.labels):
            raise ValueError("it needs one hold time for each label")


@dataclass(frozen=True)
class Model:
    header: Header
    parts: dict[str, bytes]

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
    def longest_hold_s(self) -> float:
        """The longest that a gesture is rightly announced after its end."""
        return (max(0.2, *self.header.holds_s) + 0.2) * max(self.header.paces)

    def off_at(self, stream: StreamFormat) -> tuple[str, ...]:
        """The gestures that cannot be told from a room at this wavelength, and are never announced."""
        return tuple(label for label, hz in self.header.off_below_hz.items() if stream.carrier_hz < hz)

    @property
    def finder(self) -> bytes:
        """The network that finds its motions. Format 1 holds none, and uses the one that radard ships."""
        return self.parts.get(FINDER_PART) or shipped_finder()

    @cached_property
    def classifier(self) -> Classifier:
        # Imported by name, so that a kNN daemon never pays for onnxruntime.
        classifier: Classifier = import_module(f"radard.recognition.classify.{self.header.method}").load(self)
        return classifier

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
        model = Model(msgspec.json.decode(text, type=Header), parts)
        # A damaged part shows now, and not at the first gesture.
        _ = model.classifier, read_layers(model.finder)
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
