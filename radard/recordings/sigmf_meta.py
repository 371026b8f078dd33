"""The parts of SigMF's metadata that radard reads and writes."""

from typing import Annotated

import msgspec
from msgspec import field

SIGMF_VERSION = "1.2.5"
# Of the keys in the "radard:" namespace. A reader refuses a higher one.
FORMAT_VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0)]
Channels = Annotated[int, msgspec.Meta(ge=1, le=64)]


class Extension(msgspec.Struct):
    name: str
    version: str = ""
    optional: bool = True


class Global(msgspec.Struct, omit_defaults=True):
    datatype: str = field(name="core:datatype")
    version: str = field(name="core:version", default="")
    sample_rate: float | None = field(name="core:sample_rate", default=None)
    # None means 1. Were 1 the default, it would not be written, and some readers need it.
    num_channels: Channels | None = field(name="core:num_channels", default=None)
    description: str = field(name="core:description", default="")
    recorder: str = field(name="core:recorder", default="")
    dataset: str = field(name="core:dataset", default="")
    offset: Count = field(name="core:offset", default=0)
    trailing_bytes: Count = field(name="core:trailing_bytes", default=0)
    extensions: list[Extension] = field(name="core:extensions", default_factory=list)
    format_version: int = field(name="radard:format_version", default=0)
    # The gesture that the whole recording repeats. It is written first, so that a kill cannot lose it.
    label: str = field(name="radard:label", default="")
    tags: dict[str, str] = field(name="radard:tags", default_factory=dict)


class Capture(msgspec.Struct, omit_defaults=True):
    start: Count = field(name="core:sample_start")
    frequency: float | None = field(name="core:frequency", default=None)
    global_index: Count | None = field(name="core:global_index", default=None)
    datetime: str = field(name="core:datetime", default="")
    header_bytes: Count = field(name="core:header_bytes", default=0)
    # More was lost before this capture than the global index counts.
    uncounted_gap: bool = field(name="radard:uncounted_gap", default=False)


class Span(msgspec.Struct, omit_defaults=True):
    start: Count = field(name="core:sample_start")
    count: Count | None = field(name="core:sample_count", default=None)
    label: str | None = field(name="core:label", default=None)
    several: bool = field(name="radard:several", default=False)


class Meta(msgspec.Struct):
    facts: Global = field(name="global")
    annotations: list[Span] = field(default_factory=list)
    # Last, so that a writer can append to it in place.
    captures: list[Capture] = field(default_factory=list)
