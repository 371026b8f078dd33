"""From samples to spectrogram frames in metres per second."""

import numpy as np
from numpy.typing import NDArray

from radard.recognition.front_end.floor import NoiseFloor
from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.lines import LineCanceller
from radard.recognition.front_end.log_snr import log_snr, regridding
from radard.recognition.front_end.stft import Decimator, Stft, Transform, max_doppler_hz
from radard.stream import Floats, Gap, Samples, StreamFormat

# For this long, a new signal's hum and coloured noise still look like motion.
WARM_UP_FRAMES = 28
# A shorter clip is mostly gesture, which would pass for its noise floor.
SHORTEST_PREVIEW_S = 1.5


class FrontEnd:
    """At a `time_scale` of 3, it sees the stream as if played three times as fast, for a slow hand.

    Speeds and `Frames.hop_s` are then those of the faster motion, while times stay the stream's own.
    """

    def __init__(
        self, stream: StreamFormat, transform: Transform = "stft", start_sample: int = 0, time_scale: int = 1
    ) -> None:
        self.stream, self._transform, self.time_scale = stream, transform, time_scale
        self.samples_seen = start_sample
        self._restart()
        self.velocities_mps = self._stft.velocities_mps
        self._regrid = regridding(self.velocities_mps.tobytes())
        self._floor = NoiseFloor(stream.receivers, len(self.velocities_mps))
        factor = self._decimator.factor
        self.hop_s = self._stft.hop * factor / stream.sample_rate_hz
        self._frame_s = self._stft.length * factor / stream.sample_rate_hz
        # From the middle of a frame to the newest sample in it.
        filter_samples = self._decimator.delay_samples + (self._stft.length - 1) * factor / 2
        self.look_ahead_s = filter_samples / stream.sample_rate_hz
        # Most short blocks at a large time scale end no frame, and all of those get this.
        self._no_frames: Frames | None = None
        self._no_frames = self.feed(np.empty((0, stream.receivers), np.complex64))

    def _restart(self) -> None:
        self._decimator = Decimator(self.time_scale * self.stream.sample_rate_hz, max_doppler_hz(self.stream))
        rate_hz = self.time_scale * self.stream.sample_rate_hz / self._decimator.factor
        self._lines = LineCanceller(rate_hz, self.stream.receivers)
        self._stft = Stft(self.stream, rate_hz, self._transform)
        self._start_s = (self.samples_seen - 1) / self.stream.sample_rate_hz
        self._frames_made = 0
        self._settled_from = WARM_UP_FRAMES

    def skip(self, gap: Gap) -> None:
        """No frame spans a gap. The noise floor is kept, since the sensor is the same."""
        self._end_run(np.empty((0, self.stream.receivers), np.complex64), gap.lost_samples)

    def preview(self, samples: Samples) -> None:
        """Warm up on samples that are still to be fed, so that a clip counts from its first frame."""
        if len(samples) < SHORTEST_PREVIEW_S * self.time_scale * self.stream.sample_rate_hz:
            self._floor.learning = False
        else:
            self._end_run(samples, -len(samples))
        self._settled_from = 0

    def _end_run(self, last: Samples, jump_samples: int) -> None:
        """The noise floor learns from every frame, also from one that ends no step."""
        self._stft.step_frames = 1
        self.feed(last)
        self.samples_seen += jump_samples
        self._restart()

    def feed(self, samples: Samples) -> Frames:
        self.samples_seen += len(samples)
        samples = self._decimator.feed(samples)
        if not self.stream.quadrature:
            samples = samples.real.astype(np.complex64)
        spectra, muted = self._stft.feed(self._lines.feed(samples))
        first, count = self._frames_made, len(spectra)
        if not count and self._no_frames is not None:
            return self._no_frames
        self._frames_made += count
        numbers = np.arange(first, first + count)
        power = np.square(np.abs(spectra))
        steady = first >= self._settled_from and not muted
        noise, settled = self._follow_noise(power, numbers, muted)
        levels = log_snr(power, noise, np.minimum.reduce(noise, axis=2, keepdims=True), self._regrid)
        return Frames(
            spectra,
            noise,
            levels if steady else levels * settled[:, None],
            settled,
            numbers * self.hop_s + (self._start_s + self._frame_s - self.look_ahead_s),
            self.velocities_mps,
            self.hop_s / self.time_scale,
            self.stream.wavelength_m,
            self.stream.quadrature,
            self._stft.length,
            self.time_scale,
        )

    def _follow_noise(
        self, power: Floats, numbers: NDArray[np.int_], muted: list[int]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """A muted input says nothing about the sensor, so the signal that follows is a new one."""
        if not muted:
            return self._floor.feed(power), numbers >= self._settled_from
        noise, settled = np.ones_like(power), np.zeros(len(power), bool)
        is_muted = settled.copy()
        is_muted[muted] = True
        for run in np.split(np.arange(len(power)), np.flatnonzero(np.diff(is_muted)) + 1):
            if is_muted[run[0]]:
                self._floor.forget()
                self._settled_from = int(numbers[run[-1]]) + 1 + WARM_UP_FRAMES
            else:
                noise[run], settled[run] = self._follow_noise(power[run], numbers[run], [])
        return noise, settled
