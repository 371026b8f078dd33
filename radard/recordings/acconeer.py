"""Reading the HDF5 files in which Acconeer's Exploration Tool records an A121."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from radard.errors import RadardError
from radard.recordings.options import ReadOptions, settle_carrier_hz, settle_rate_hz
from radard.recordings.recording import BREAK, Recording
from radard.recordings.table import MAX_TABLE_BYTES
from radard.stream import SAMPLE_RATE_LIMITS_HZ, Gap, Samples, StreamFormat
from radard.stream.a121 import CARRIER_HZ, POINT_BYTES, FrameDecoder, ResultInfo

# Frames that are read at once. It is a multiple of the file's chunks, each of which is inflated whole.
BATCH_FRAMES = 2048
# The share of the time that sweeps must fill to count as a stream.
MIN_DUTY = 0.5
NOT_A121 = "it is damaged, or is no A121 recording of Acconeer's Exploration Tool; save it as NPY or SigMF"


def read_acconeer(path: Path, options: ReadOptions) -> Recording:
    """The first sensor of each session, as the a121 driver would give it."""
    if options.columns:
        raise RadardError("all of an A121's points are summed; leave out --columns")
    try:
        with h5py.File(path, "r", locking=False) as file:
            # Early versions of the tool wrote only `session`, which is now a link to the first one.
            names = [f"sessions/session_{number}" for number in range(len(file.get("sessions", ())))]
            ticks_per_s = json.loads(file["server_info"][()])["ticks_per_second"]
            sessions = [_Session(file[name], ticks_per_s) for name in names or ["session"]]
            if not (sessions := [each for each in sessions if len(each.frames)]):
                raise RadardError("it is empty: it holds no samples")
            if sum(each.frames.size for each in sessions) * POINT_BYTES > MAX_TABLE_BYTES:
                raise RadardError(f"its frames are over the limit of {MAX_TABLE_BYTES >> 20} MB; split it")
            rates_hz = {each.rate_hz() for each in sessions}
            if len(rates_hz) > 1:
                raise RadardError("its sessions have different sweep rates; record each in a file of its own")
            rate_hz = settle_rate_hz(rates_hz.pop(), options)
            stream = StreamFormat(rate_hz, settle_carrier_hz(CARRIER_HZ, options))
            items = (item for each in sessions for item in each.blocks(rate_hz))
            recording = Recording.from_blocks(str(path), stream, items)
    except (OSError, LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RuntimeError):
        raise RadardError(NOT_A121) from None
    if not len(recording.samples):
        raise RadardError("it is too short, or all its frames are saturated; record with a lower gain")
    return recording


class _Session:
    def __init__(self, session: Any, ticks_per_s: int) -> None:
        entry = session["group_0/entry_0"]
        self._result, self._ticks_per_s = entry["result"], ticks_per_s
        self.frames = self._result["frame"]
        config = json.loads(session["session_config"][()])["groups"][0][str(entry["sensor_id"][()])]
        metadata = json.loads(entry["metadata"][()])
        self._sweep_rate_hz = float(config["sweep_rate"] or metadata["max_sweep_rate"])
        _, self._sweeps, self._points = self.frames.shape

    def rate_hz(self) -> float:
        """Where frames are short bursts, the first sweep of each one is used."""
        steps = np.diff(self._result["tick"][:BATCH_FRAMES]) % 2**32
        frame_s = float(np.median(steps)) / self._ticks_per_s if len(steps) else 0.0
        if self._sweeps > 1 and self._sweeps / self._sweep_rate_hz >= MIN_DUTY * frame_s:
            return self._sweep_rate_hz
        if frame_s * SAMPLE_RATE_LIMITS_HZ[0] > 1.01:
            raise RadardError(
                f"its sweeps come in {1 / frame_s:.3g} short bursts a second, too few to follow a hand;"
                " record in continuous sweep mode, with a sweep rate of 1000 Hz"
            )
        self._sweeps = 1
        return float(round(1 / frame_s))

    def blocks(self, rate_hz: float) -> Iterator[Samples | Gap]:
        decoder = FrameDecoder(self._sweeps, self._points, self._ticks_per_s, rate_hz)
        yield Gap(BREAK)
        for start in range(0, len(self.frames), BATCH_FRAMES):
            span = slice(start, start + BATCH_FRAMES)
            columns = (self._result[name][span].tolist() for name in ResultInfo.__struct_fields__)
            frames = self.frames[span, : self._sweeps]
            pairs = np.stack((frames["real"], frames["imag"]), axis=-1).astype("<i2")
            infos = map(ResultInfo, *columns)
            yield from decoder.feed(
                [(info, pair.tobytes()) for info, pair in zip(infos, pairs, strict=False)]
            )
