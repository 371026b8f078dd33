"""What crosses the control socket: one JSON object on each line."""

import msgspec

from radard.publish.messages import StatusMessage
from radard.publish.publisher import PublisherStatus
from radard.stream import StreamFormat

MAX_REQUEST_BYTES = 4096
SAMPLE_TYPE = "<c8"


class _Request(msgspec.Struct, frozen=True, tag_field="command", forbid_unknown_fields=True):
    # None means every sensor or, for a loan, the only one.
    sensor: str | None = None


class Status(_Request, frozen=True, tag="status"): ...


class Pause(_Request, frozen=True, tag="pause"): ...


class Resume(_Request, frozen=True, tag="resume"): ...


class Reload(_Request, frozen=True, tag="reload"):
    """Read the settings and models again. The reply comes when they are in use."""


class LoadModel(_Request, frozen=True, tag="load_model"):
    """Take up a taught model now, leaving the settings alone. The reply comes when it is in use."""


class KeepClips(_Request, frozen=True, tag="keep_clips"):
    keep: bool = True


class Borrow(_Request, frozen=True, tag="borrow"):
    findings: bool = False
    # Publish none of the sensor's gestures while the loan lasts.
    mute: bool = False


Request = Status | Pause | Resume | Reload | LoadModel | KeepClips | Borrow


class _Reply(msgspec.Struct, frozen=True, tag_field="type"): ...


class SensorReport(_Reply, frozen=True, tag="sensor"):
    name: str
    driver: str
    format: StreamFormat
    folder: str
    # The model in use, as a file or a shipped name; `configured_model` is the one in the settings.
    model: str | None
    configured_model: str | None
    sensitivity: float
    swap_iq: bool
    swap_receivers: bool
    # As in the settings.
    gestures: tuple[str, ...] | None
    arming_gesture: str | None
    # The model's gestures, and those of them that count.
    labels: tuple[str, ...]
    enabled: tuple[str, ...]
    status: StatusMessage


class DaemonReport(_Reply, frozen=True, tag="daemon"):
    version: str
    pid: int
    uptime_s: float
    settings_file: str
    # Why the settings file, as it stood at the last reload, is not in use.
    reload_problem: str | None
    sensors: list[SensorReport]
    publishers: list[PublisherStatus]


class Refusal(_Reply, frozen=True, tag="error"):
    message: str


class LentSamples(_Reply, frozen=True, tag="samples"):
    # Stream time of the first sample, in samples.
    position: int
    data: bytes


class LentGap(_Reply, frozen=True, tag="gap"):
    # Stream time after the gap, in samples.
    position: int
    reason: str


class LentFinding(_Reply, frozen=True, tag="finding"):
    gesture: str
    confidence: float
    start_s: float
    end_s: float
    emitted_s: float
    # None for a gesture that was accepted.
    reason: str | None = None


Reply = DaemonReport | SensorReport | Refusal | LentSamples | LentGap | LentFinding


def encode_line(item: Request | Reply) -> bytes:
    return msgspec.json.encode(item) + b"\n"
