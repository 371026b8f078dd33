"""From samples to spectrogram frames in metres per second."""

import numpy as np

from radard.pipeline.activity import activity
from radard.pipeline.decimate import Decimator
from radard.pipeline.floor import NoiseFloor
from radard.pipeline.frames import Frames
from radard.pipeline.lines import LineCanceller
from radard.pipeline.stft import Stft, Transform, max_doppler_hz
from radard.stream import Gap, Samples, StreamFormat

# Until then, a new stream's hum and coloured noise still look like motion.
WARM_UP_FRAMES = 28
# A shorter clip is mostly gesture, which would pass for its noise floor.
SHORTEST_PREVIEW_S = 1.5


class FrontEnd:
    def __init__(self, stream: StreamFormat, transform: Transform = "stft", start_sample: int = 0) -> None:
        self.stream, self._transform = stream, transform
        self.samples_seen = start_sample
        self._restart()
        self.velocities_mps = self._stft.velocities_mps
        self._floor = NoiseFloor(stream.receivers, len(self.velocities_mps))
        factor = self._decimator.factor
        self.hop_s = self._stft.hop * factor / stream.sample_rate_hz
        self._frame_s = self._stft.length * factor / stream.sample_rate_hz
        # From the middle of a frame to the newest sample in it.
        filter_samples = self._decimator.delay_samples + (self._stft.length - 1) * factor / 2
        self.look_ahead_s = filter_samples / stream.sample_rate_hz

    def _restart(self) -> None:
        self._decimator = Decimator(self.stream.sample_rate_hz, max_doppler_hz(self.stream))
        rate_hz = self.stream.sample_rate_hz / self._decimator.factor
        self._lines = LineCanceller(rate_hz, self.stream.receivers)
        self._stft = Stft(self.stream, rate_hz, self._transform)
        self._start_s = (self.samples_seen - 1) / self.stream.sample_rate_hz
        self._frames_made = 0

    def skip(self, gap: Gap) -> None:
        """No frame spans a gap. The noise floor is kept, since the sensor is the same."""
        self.samples_seen += gap.lost_samples
        self._restart()

    def preview(self, samples: Samples) -> None:
        """Learn the noise floor from samples that are still to be fed, so that a short clip has one."""
        if len(samples) < SHORTEST_PREVIEW_S * self.stream.sample_rate_hz:
            self._floor.learning = False
            return
        self.feed(samples)
        self.samples_seen -= len(samples)
        self._restart()

    def feed(self, samples: Samples) -> Frames:
        self.samples_seen += len(samples)
        samples = self._decimator.feed(samples)
        if not self.stream.quadrature:
            samples = samples.real.astype(np.complex64)
        spectra = self._stft.feed(self._lines.feed(samples))
        power = np.abs(spectra) ** 2
        noise = self._floor.feed(power)
        numbers = np.arange(self._frames_made, self._frames_made + len(spectra))
        self._frames_made += len(spectra)
        return Frames(
            spectra,
            noise,
            activity(power, noise, self.velocities_mps),
            numbers * self.hop_s + (self._start_s + self._frame_s - self.look_ahead_s),
            self.velocities_mps,
            self.hop_s,
            self.stream.wavelength_m,
            self.stream.quadrature,
        )
