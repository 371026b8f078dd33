"""The baseband echo of moving points: bistatic range and phase, antenna pattern and stray paths."""

from dataclasses import dataclass

import numpy as np

from radard.simulator.pose import FRAME_RATE_HZ, X, Y
from radard.stream import Floats, Samples, StreamFormat

RECEIVER_OFFSET_M = 0.1
# A scatterer of strength 1, straight ahead at this range, gives an echo of about 1.
REFERENCE_RANGE_M = 0.3
# The echo stops growing as a point comes within an antenna's own size.
NEAR_FIELD_M = 0.05
# Each interval between frames needs one frame before it and one after.
SPLINE_FRAMES = 4
CUBIC_B_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], np.float32) / 6
# The echo lags the frames by this many.
DELAY_FRAMES = 2
CHUNK_SAMPLES = 1024


@dataclass(frozen=True)
class Strays:
    """Second paths, from the first few points back by way of the desk, a screen or a wall."""

    # (3, paths): unit vectors toward each surface, which is far enough for a plane wave.
    directions: Floats
    # Where the direct way back from the reference range gives 1.
    size: float


@dataclass(frozen=True)
class Antennas:
    # Between the half-power points of one antenna.
    beamwidth_deg: float = 80.0

    def leg(self, positions_m: Floats, antenna_x_m: float) -> tuple[Floats, Floats]:
        """The range from one antenna to each point, and the share of the field that the way leaves."""
        squares_m2 = (positions_m[:, X] - antenna_x_m) ** 2 + positions_m[:, 1] ** 2 + positions_m[:, 2] ** 2
        ranges_m = np.sqrt(squares_m2)
        sharpness = float(np.log(2) / 2 / (1 - np.cos(np.radians(self.beamwidth_deg / 2))))
        pattern = np.exp(sharpness * (-positions_m[:, Y] / (ranges_m + 1e-9) - 1))
        return ranges_m, pattern * REFERENCE_RANGE_M / np.sqrt(squares_m2 + NEAR_FIELD_M**2)


def receiver_offsets_m(receivers: int) -> tuple[float, ...]:
    """One receiver sits at the transmitter; of two, the first is on the user's left."""
    return (0.0,) if receivers == 1 else (-RECEIVER_OFFSET_M, RECEIVER_OFFSET_M)


def first_sample(frame: int, sample_rate_hz: float) -> int:
    return int(np.ceil(frame * sample_rate_hz / FRAME_RATE_HZ))


class Echo:
    """Geometry is worked out once a frame, and only the phase at the sample rate. Calls join up."""

    def __init__(
        self, stream_format: StreamFormat, antennas: Antennas, strays: Strays | None = None, frame: int = 0
    ) -> None:
        self._format, self._antennas, self._strays, self._frame = stream_format, antennas, strays, frame
        self._history: Floats | None = None

    def render(self, positions_m: Floats, strengths: Floats) -> Samples:
        """Positions are (frames, 3, points), and strengths (frames, points)."""
        fresh = np.stack(self._paths(positions_m, strengths))
        if self._history is None:
            self._history = np.repeat(fresh[:, :1], SPLINE_FRAMES - 1, axis=1)
        joined = np.concatenate([self._history, fresh], axis=1)
        self._history = joined[:, 1 - SPLINE_FRAMES :]
        phases, sizes = joined
        count, rate_hz = len(positions_m), self._format.sample_rate_hz

        # Steps from the interval's own frame keep float32 exact enough.
        steps = np.stack([phases[k : k + count] - phases[1 : 1 + count] for k in range(SPLINE_FRAMES)])
        cubics = (CUBIC_B_SPLINE @ steps.reshape(SPLINE_FRAMES, -1)).reshape(steps.shape)
        cubics[0] += phases[1 : 1 + count]
        # The sensor's anti-alias filter.
        nyquists = np.diff(phases[1:-1], axis=0) * np.float32(FRAME_RATE_HZ / (np.pi * rate_hz))
        passed = 1 / np.sqrt(1 + np.square(np.square(np.square(np.minimum(nyquists**2, 10)))))
        sizes, growths = sizes[1:-2] * passed, np.diff(sizes[1:-1], axis=0) * passed

        indices = np.arange(first_sample(self._frame, rate_hz), first_sample(self._frame + count, rate_hz))
        instants = indices * (FRAME_RATE_HZ / rate_hz) - self._frame
        self._frame += count
        samples = np.empty((len(indices), self._format.receivers), np.complex64)
        for first in range(0, len(indices), CHUNK_SAMPLES):
            chunk = slice(first, first + CHUNK_SAMPLES)
            frame = np.clip(instants[chunk].astype(np.intp), 0, count - 1)
            share = (instants[chunk] - frame).astype(np.float32)[:, None, None]
            phase = cubics[3].take(frame, axis=0)
            for coefficients in cubics[2::-1]:
                phase *= share
                phase += coefficients.take(frame, axis=0)
            size = sizes.take(frame, axis=0) + share * growths.take(frame, axis=0)
            samples.real[chunk] = np.einsum("srp,srp->sr", size, np.cos(phase))
            samples.imag[chunk] = np.einsum("srp,srp->sr", size, np.sin(phase))
        return samples

    def _paths(self, positions_m: Floats, strengths: Floats) -> tuple[Floats, Floats]:
        """The phase and size of every path, as (frames, receivers, paths)."""
        out_m, out_share = self._antennas.leg(positions_m, 0.0)
        offsets_m = receiver_offsets_m(self._format.receivers)
        backs = [self._antennas.leg(positions_m, x_m) if x_m else (out_m, out_share) for x_m in offsets_m]
        lengths_m = np.stack([out_m + back_m for back_m, _ in backs], axis=1)
        sizes = np.stack([strengths * out_share * back_share for _, back_share in backs], axis=1)
        if strays := self._strays:
            some = slice(strays.directions.shape[1])
            detours_m = out_m[:, some] - (positions_m[:, :, some] * strays.directions).sum(axis=1)
            arrivals_m = -np.outer(offsets_m, strays.directions[X]).astype(np.float32)
            stray_sizes = (strays.size * strengths * out_share)[:, None, some].repeat(len(backs), axis=1)
            lengths_m = np.concatenate([lengths_m, detours_m[:, None] + arrivals_m], axis=2)
            sizes = np.concatenate([sizes, stray_sizes], axis=2)
        return lengths_m * np.float32(-2 * np.pi / self._format.wavelength_m), sizes
