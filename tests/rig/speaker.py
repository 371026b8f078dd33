"""A sound server's default speaker, and what it was given to play."""

import subprocess
import threading
import time

import numpy as np

from tests.rig.needs import program
from tests.rig.sound_server import RATE_HZ

BLOCK = RATE_HZ // 200
AUDIBLE = 0.01
# Longer than a rest within one sound.
SILENT_BLOCKS = 40
FIRST_NOTE_BLOCKS = 10


class Speaker:
    def __init__(self, server):
        server.add_sink("speaker")
        server.set_default("sink", "speaker")
        server.add_speaker_and_microphone()
        self.env, self._blocks, self._times_s = server.env, [], []

    def __enter__(self):
        stream = ["--raw", f"--rate={RATE_HZ}", "--channels=1", "--format=float32le", "--latency-msec=10"]
        command = [program("pacat"), "--record", "--device=speaker.monitor", *stream]
        self._ear = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE)
        self._thread = threading.Thread(target=self._listen)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ear.kill()
        self._thread.join()
        self._ear.communicate()

    def onsets_s(self):
        """When each sound came out, on the monotonic clock."""
        return [self._times_s[block] for block in self._onsets()]

    def pitches_hz(self):
        """Of each sound's first note."""
        notes = [np.concatenate(self._blocks[block : block + FIRST_NOTE_BLOCKS]) for block in self._onsets()]
        return [int(np.abs(np.fft.rfft(note, RATE_HZ)).argmax()) for note in notes]

    def _onsets(self):
        loud = np.flatnonzero([np.abs(block).max() > AUDIBLE for block in self._blocks])
        return loud[np.diff(loud, prepend=-np.inf) > SILENT_BLOCKS]

    def _listen(self):
        while len(data := self._ear.stdout.read(4 * BLOCK)) == 4 * BLOCK:
            self._times_s.append(time.monotonic())
            self._blocks.append(np.frombuffer(data, np.float32))
