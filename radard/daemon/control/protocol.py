"""What crosses the control socket: one JSON object on each line."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np

from radard.daemon.outputs.messages import DialMessage, StatusMessage
from radard.daemon.outputs.output import OutputStatus
from radard.driver import Remark
from radard.recordings.recording import Annotation, Recording
from radard.stream import Gap, Samples, StreamFormat

MAX_REQUEST_BYTES = 4096
LONGEST_PAUSE_S = 30 * 86_400
SAMPLE_TYPE = "<c8"


class _Request(msgspec.Struct, frozen=True, tag_field="command", forbid_unknown_fields=True):
    # None means every sensor or, for `borrow`, the only one.
    sensor: str | None = None


class Status(_Request, frozen=True, tag="status"): ...


class Pause(_Request, frozen=True, tag="pause"):
    # None lasts until `resume`.
    for_s: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_PAUSE_S)] | None = None


class Resume(_Request, frozen=True, tag="resume"): ...


class Reload(_Request, frozen=True, tag="reload"):
    """Read the settings and models again. The reply comes when they are in use."""


class LoadModel(_Request, frozen=True, tag="load_model"):
    """Take up a taught model now, leaving the settings alone. The reply comes when it is in use."""


class KeepClips(_Request, frozen=True, tag="keep_clips"):
    keep: bool = True


class SetSensitivity(_Request, frozen=True, tag="set_sensitivity"):
    # None goes back to the settings, here and in SwitchGesture.
    value: float | None = None


class SwitchGesture(_Request, frozen=True, kw_only=True, tag="switch_gesture"):
    gesture: str
    on: bool | None = None


class TryAction(_Request, frozen=True, kw_only=True, tag="try_action"):
    """The reply comes when the action has ended."""

    name: str


class GetRecent(_Request, frozen=True, tag="recent"):
    seconds: Annotated[float, msgspec.Meta(gt=0)] = 120.0


class GetRoomMoments(_Request, frozen=True, tag="room_moments"):
    seconds: Annotated[float, msgspec.Meta(gt=0)] = 3600.0


class StreamRequest(_Request, frozen=True, tag="borrow"):
    findings: bool = False
    # Publish none of the sensor's gestures while this client is connected, and sends a line now and then.
    mute: bool = False
    dial: bool = False


Switch = Pause | Resume | KeepClips | SetSensitivity | SwitchGesture
Request = Switch | Status | Reload | LoadModel | TryAction | GetRecent | GetRoomMoments | StreamRequest


class _Reply(msgspec.Struct, frozen=True, tag_field="type"): ...


class SensorReport(_Reply, frozen=True, tag="sensor"):
    name: str
    driver: str
    format: StreamFormat
    folder: str
    # The model in use, as a file or a shipped name; `configured_model` is the one in the settings.
    model: str | None
    configured_model: str | None
    # The one in force.
    sensitivity: float
    swap_iq: bool
    swap_receivers: bool
    # As in the settings.
    gestures: tuple[str, ...] | None
    arming_gesture: str | None
    # The model's gestures, and those of them that count now.
    labels: tuple[str, ...]
    enabled: tuple[str, ...]
    status: StatusMessage
    dial_gesture: str | None = None
    remarks: tuple[Remark, ...] = ()
    urgent_gestures: tuple[str, ...] = ()
    # The name and the gesture of each action that the sensor can set off.
    action_gestures: tuple[tuple[str, str], ...] = ()


class DaemonReport(_Reply, frozen=True, tag="daemon"):
    version: str
    pid: int
    uptime_s: float
    settings_file: str
    # Why the settings file, as it stood at the last reload, is not in use.
    reload_problem: str | None
    sensors: list[SensorReport]
    publishers: list[OutputStatus]
    state_folder: str = ""
    # Folders in it that hold teaching or clips, and belong to no sensor.
    unused_folders: tuple[str, ...] = ()


class Refusal(_Reply, frozen=True, tag="error"):
    message: str


class SamplesLine(_Reply, frozen=True, tag="samples"):
    # Stream time of the first sample, in samples.
    position: int
    data: bytes


class GapLine(_Reply, frozen=True, tag="gap"):
    # Stream time after the gap, in samples.
    position: int
    reason: str


class FindingLine(_Reply, frozen=True, tag="finding"):
    gesture: str
    confidence: float
    start_s: float
    end_s: float
    emitted_s: float
    # None for a gesture that was accepted.
    reason: str | None = None
    strength_db: float = 0.0


class DialLine(_Reply, frozen=True, tag="dial"):
    message: DialMessage


class SampleRun(msgspec.Struct, frozen=True):
    format: StreamFormat
    data: bytes
    # Each with the index of the sample after it.
    gaps: tuple[tuple[int, Gap], ...] = ()
    # The first and the end index of each motion that is marked.
    marks: tuple[tuple[int, int], ...] = ()


class RecentReply(_Reply, frozen=True, tag="recent"):
    excerpt: SampleRun
    # The stream time of the first sample, and the UTC time of the last.
    start_s: float
    time: str
    # The spans of stream time in which a lesson or a trial held gestures back.
    muted_s: tuple[tuple[float, float], ...] = ()


class RoomReply(_Reply, frozen=True, tag="room_moments"):
    excerpts: list[SampleRun]
    watched_s: float


LiveLine = SamplesLine | GapLine | FindingLine | DialLine
Reply = DaemonReport | SensorReport | Refusal | LiveLine | RecentReply | RoomReply


def pack(stream: StreamFormat, items: Iterable[Samples | Gap], marks: Iterable[Annotation] = ()) -> SampleRun:
    whole = Recording.from_blocks("", stream, items)
    data = whole.samples[:].astype(SAMPLE_TYPE, copy=False).tobytes()
    return SampleRun(stream, data, whole.gaps, tuple((int(mark.start), int(mark.stop)) for mark in marks))


def unpack(name: str, excerpt: SampleRun) -> Recording:
    samples = np.frombuffer(excerpt.data, SAMPLE_TYPE).reshape(-1, excerpt.format.receivers)
    marks = tuple(Annotation(*mark) for mark in excerpt.marks)
    return Recording(name, excerpt.format, samples.astype(np.complex64), marks).with_gaps(excerpt.gaps)


def encode_line(item: Request | Reply) -> bytes:
    return msgspec.json.encode(item) + b"\n"
