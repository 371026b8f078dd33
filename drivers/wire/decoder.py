"""From a serial board's settings and bytes to blocks of samples."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from radard.driver import DriverSettings
from radard.errors import RadardError
from radard.stream import Gap, Rows, Samples, StreamFormat, channel_names, join_channels
from radard.stream.gaps import append_gap
from radard.stream.spikes import SpikeFilter

from .checked_frames import CheckedFrameParser
from .counter import CounterCheck
from .csv_lines import CsvParser
from .fixed_frames import FixedFrameParser, FrameLayout
from .parser import Parser

MAX_COLUMNS = 16
FULL_SCALE_16_BIT = 32768.0
BINARY_KEYS = ("sync", "sample_type", "byte_order", "samples_per_frame", "header_bytes", "trailer_bytes")
UpTo256 = Annotated[int, msgspec.Meta(ge=0, le=256)]


class WireSettings(DriverSettings, frozen=True, kw_only=True):
    format: Literal["csv", "binary", "framed"] = "csv"
    columns: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_COLUMNS)] = ()
    sync: str = ""
    sample_type: Literal["int8", "uint8", "int16", "uint16", "int32", "uint32", "float32"] = "int16"
    byte_order: Literal["little", "big"] = "little"
    samples_per_frame: Annotated[int, msgspec.Meta(ge=1, le=16384)] = 1
    header_bytes: UpTo256 = 0
    trailer_bytes: UpTo256 = 0


class Decoder:
    """Holds the state of one connection."""

    def __init__(self, settings: WireSettings, stream_format: StreamFormat) -> None:
        wanted = [name.lower() for name in channel_names(stream_format.receivers, stream_format.quadrature)]
        columns = _check_columns(settings, wanted)
        self._quadrature = stream_format.quadrature
        self._picked = [columns.index(name) for name in wanted]
        self._parser = _make_parser(settings, columns)
        self._floats = settings.sample_type == "float32"
        self._spikes = None if settings.format == "framed" else SpikeFilter(len(wanted))
        self._zero, self._full_scale = 0.0, 1.0 if self._floats else FULL_SCALE_16_BIT
        if settings.format == "binary" and not self._floats:
            limits = np.iinfo(settings.sample_type)
            self._full_scale = 2.0 ** (limits.bits - 1)
            self._zero = limits.min + self._full_scale

    def feed(self, received: bytes) -> list[Samples | Gap]:
        items: list[Samples | Gap] = []
        for parsed in self._parser.feed(received):
            for item in self._check(parsed):
                if isinstance(item, Gap):
                    append_gap(items, item)
                else:
                    items.append(join_channels((item - self._zero) / self._full_scale, self._quadrature))
        return items

    def _check(self, item: Rows | Gap) -> list[Rows | Gap]:
        if not isinstance(item, Gap):
            item = item[:, self._picked]
            if self._floats and not np.isfinite(item).all():
                item = Gap("samples are NaN or infinite, as with a wrong byte order", len(item))
        return self._spikes.feed(item) if self._spikes else [item]


def _check_columns(settings: WireSettings, wanted: list[str]) -> list[str]:
    columns = [name.lower() for name in settings.columns] or wanted
    named = [name for name in columns if name != "skip"]
    if sorted(named) not in (sorted(wanted), sorted([*wanted, "counter"])):
        raise RadardError(
            f"columns must name each of {', '.join(wanted)} once, to match receivers and quadrature;"
            f' it may also hold one "counter" and any "skip", but it is {columns}'
        )
    if settings.format == "framed" and "counter" in columns:
        raise RadardError('format = "framed" numbers its own samples; take "counter" out of columns')
    return columns


def _make_parser(settings: WireSettings, columns: list[str]) -> Parser:
    plain = WireSettings()
    misplaced = [key for key in BINARY_KEYS if getattr(settings, key) != getattr(plain, key)]
    if misplaced and settings.format != "binary":
        raise RadardError(f'{misplaced[0]} describes format = "binary"; set that format, or remove the key')
    parser: Parser
    match settings.format:
        case "framed":
            parser = CheckedFrameParser(len(columns))
        case "csv":
            parser = CsvParser(len(columns), by_name=not settings.columns)
        case "binary":
            parser = FixedFrameParser(_frame_layout(settings, len(columns)))
    return CounterCheck(parser, columns.index("counter")) if "counter" in columns else parser


def _frame_layout(settings: WireSettings, columns: int) -> FrameLayout:
    try:
        sync = bytes.fromhex(settings.sync.lower().replace("0x", ""))
    except ValueError:
        sync = b""
    if not sync:
        raise RadardError('format = "binary" needs the bytes that start each frame, in hex: sync = "AA 55"')
    sample_type = np.dtype(settings.sample_type).newbyteorder("<" if settings.byte_order == "little" else ">")
    return FrameLayout(
        sync, sample_type, columns, settings.samples_per_frame, settings.header_bytes, settings.trailer_bytes
    )
