"""When, by the clock, a sound card took each sample of what is being played."""

import math
import subprocess
import threading
import time

import numpy as np

from tests.rig.sound_server import RATE_HZ, SoundServer

FRAME_BYTES = 4
# A pipe holds no more. Unbuffered, a read returns whatever has come.
READ_BYTES = 1 << 16


class CardClock:
    """A second listener on the card. As on a real one, a block arrives when its last sample is taken."""

    def __init__(self, server: SoundServer) -> None:
        # Asking for less latency than the daemon does would change the size of the daemon's blocks.
        stream = [f"--rate={RATE_HZ}", "--channels=2", "--format=s16le", "--latency-msec=40"]
        self._recorder = subprocess.Popen(
            ["parec", "--raw", "--device=radar.monitor", *stream],
            bufsize=0,
            stdout=subprocess.PIPE,
            env=server.env,
        )
        self._origins_s: list[float] = []
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def finish(self) -> float:
        """When the first sample that was not silence was taken."""
        self._recorder.kill()
        self._thread.join()
        self._recorder.communicate()
        # The promptest arrivals, which this process's own delays have not touched.
        return float(np.percentile(self._origins_s, 10)) if self._origins_s else math.nan

    def _listen(self) -> None:
        heard_bytes = 0
        while self._recorder.stdout and (block := self._recorder.stdout.read(READ_BYTES)):
            heard_bytes += len(block if heard_bytes else block.lstrip(b"\0"))
            if heard_bytes:
                self._origins_s.append(time.monotonic() - heard_bytes / FRAME_BYTES / RATE_HZ)
