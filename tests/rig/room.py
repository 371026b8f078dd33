"""A room between a speaker and a microphone: the direct sound, a hand's echo, and things that make noise."""

import io
import subprocess
import threading

import numpy as np
import soundfile
import soxr

from tests.rig.needs import program
from tests.rig.sound_server import RATE_HZ

WORDS = (
    "She sells sea shells, and sixty thick thistle sticks. Tap, tap! Switch the kitchen lights off at six."
)


def times_s(seconds):
    return np.arange(round(seconds * RATE_HZ)) / RATE_HZ


def sine(frequency_hz, seconds):
    return np.sin(2 * np.pi * frequency_hz * times_s(seconds))


def hiss(count, level=1e-4, seed=0):
    return np.random.default_rng(seed).normal(0, level, count)


def speech(seconds):
    """espeak-ng stops at 11 kHz. A real voice does not, so its consonants get hiss up to the top."""
    wav = subprocess.run([program("espeak-ng"), "--stdout", WORDS], capture_output=True, check=True).stdout
    voice, rate_hz = soundfile.read(io.BytesIO(wav))
    voice = soxr.resample(voice, rate_hz, RATE_HZ)
    return np.resize(
        0.3 * voice + np.abs(np.diff(voice, prepend=0)) * hiss(len(voice), 0.1), len(times_s(seconds))
    )


def bass(seconds, seed=0):
    """Two plucked notes a second."""
    pitches_hz = np.random.default_rng(seed).choice([41, 55, 73, 98, 131, 196], int(2 * seconds) + 1)
    notes = [
        sine(hz, 0.5) * np.exp(-8 * times_s(0.5)) * (1 - np.exp(-200 * times_s(0.5))) for hz in pitches_hz
    ]
    return np.concatenate(notes)[: len(times_s(seconds))]


def music(seconds):
    """A bass, a chord and a cymbal."""
    chord = sum(sine(hz * harmonic, seconds) / harmonic for hz in (262, 330, 392) for harmonic in range(1, 9))
    cymbal = hiss(len(chord), 0.05, 1) * np.exp(-25 * (times_s(seconds) % 0.25))
    return 0.25 * bass(seconds) + 0.02 * chord + cymbal


def typing(seconds):
    random, sound = np.random.default_rng(2), np.zeros(len(times_s(seconds)))
    click = np.exp(-times_s(0.03) / 0.004)
    starts = np.cumsum(random.choice([0.08, 0.15, 0.3, 1.2], 1000) * RATE_HZ).astype(int)
    for start in starts[starts < len(sound) - len(click)]:
        sound[start : start + len(click)] += click * random.normal(0, random.uniform(0.01, 0.1), len(click))
    return sound


def echo_of(samples, rate_hz, strength=0.03):
    """A radar's samples as the gain of the path by the hand, at the audio's rate."""
    moving = samples[:, :1] - samples[:, :1].mean()
    pairs = (moving * strength / np.abs(moving).max()).astype(np.complex64).view(np.float32)
    return soxr.resample(pairs, rate_hz, RATE_HZ).copy().view(np.complex64)[:, 0]


class Room:
    """Gives a sound server a speaker and a microphone, and carries the sound from one to the other.

    `response` is the gain for each tone, `microphones` makes the two channels of what arrives, and `played`
    keeps what the speaker was given.
    """

    BLOCK = RATE_HZ // 25

    def __init__(self, server, clock_error=0.0, response=None, speaker_options=(), microphone_hz=RATE_HZ):
        self.response = response or (lambda _: 1.0)
        self.microphones = lambda heard: (heard, heard)
        self.played = []
        self._server = server
        self._resampler = soxr.ResampleStream(RATE_HZ, RATE_HZ * (1 + clock_error), 2, quality="VHQ")
        self._echo, self._sound = np.empty(0, complex), np.empty(0)
        self._lock = threading.Lock()
        server.add_sink("speaker", options=speaker_options)
        server.add_sink("air")
        server.pactl(
            "load-module",
            "module-remap-source",
            "master=air.monitor",
            "source_name=mic",
            f"rate={microphone_hz}",
        )
        server.set_default("sink", "speaker")
        server.set_default("source", "mic")
        server.add_speaker_and_microphone()

    def __enter__(self):
        def pacat(*args, **pipes):
            stream = [
                "--raw",
                f"--rate={RATE_HZ}",
                "--format=float32le",
                "--property=node.dont-reconnect=true",
            ]
            return subprocess.Popen([program("pacat"), *stream, *args], env=self._server.env, **pipes)

        ear = ["--record", "--device=speaker.monitor", "--channels=1", "--latency-msec=40"]
        self._ear = pacat(*ear, stdout=subprocess.PIPE)
        self._mouth = pacat(
            "--device=air", "--channels=2", "--latency-msec=300", stdin=subprocess.PIPE, bufsize=0
        )
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ear.kill()
        self._thread.join()
        self._mouth.kill()
        self._ear.communicate()
        self._mouth.communicate()

    def add(self, echo=(), sound=()):
        """From now on."""
        with self._lock:
            self._echo, self._sound = np.asarray(echo, complex), np.asarray(sound, float)

    @property
    def busy(self):
        return bool(len(self._echo) or len(self._sound))

    @property
    def level(self):
        """Of the speaker's last 0.2 s."""
        return max((float(np.abs(block).max()) for block in self.played[-5:]), default=0.0)

    def _carry(self):
        random, last = np.random.default_rng(0), 0.0
        while len(data := self._ear.stdout.read(4 * self.BLOCK)) == 4 * self.BLOCK:
            self.played.append(block := np.frombuffer(data, np.float32))
            with self._lock:
                echo, sound = (
                    np.pad(x[: self.BLOCK], (0, max(0, self.BLOCK - len(x)))) for x in self._added()
                )
            tone_hz = 17000 + 25 * int(np.abs(np.fft.rfft(block))[17000 // 25 : 22000 // 25].argmax())
            # For one tone, the sample before gives its quadrature.
            step = 2 * np.pi * tone_hz / RATE_HZ
            quadrature = (np.append(last, block[:-1]) - block * np.cos(step)) / np.sin(step)
            last = block[-1]
            heard = self.response(tone_hz) * ((block + 1j * quadrature) * (1 + echo)).real
            heard += sound + random.normal(0, 1e-4, self.BLOCK)
            frames = np.column_stack(self.microphones(heard)).astype(np.float32)
            try:
                self._mouth.stdin.write(self._resampler.resample_chunk(frames).tobytes())
            except BrokenPipeError:
                return

    def _added(self):
        added = self._echo, self._sound
        self._echo, self._sound = self._echo[self.BLOCK :], self._sound[self.BLOCK :]
        return added
