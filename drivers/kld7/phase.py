"""Finds out whether the phase runs on from one frame to the next, and joins the frames where it does not."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from radard.stream import Samples

Signal = NDArray[np.complex128]

# The sample at a join is predicted from this many on each side, by a filter fitted to the stretch around it.
ORDER, FITTED_SAMPLES = 16, 128
# In power, against the filter's own error.
CLEAR = 9.0
# The square of the chord of about 30 degrees.
JUMP = 0.25
LEAST_VOTES, MOST_VOTES = 5, 40
JUMPING_SHARE = 0.3
CENTRE_FRAMES = 200
STEP_FADES_IN_SAMPLES = 4000


class FrameJoiner:
    """Where the phase runs on, samples pass through untouched. Only joins with a clear echo can tell."""

    def __init__(self) -> None:
        self._votes: deque[bool] = deque(maxlen=MOST_VOTES)
        # None until enough joins have shown an echo.
        self.phase_jumps: bool | None = None
        self._frames = 0
        # What the phase turns about: the converter's offset, and any echo that does not jump.
        self._centre = 0j
        self._turn, self._shift = 1 + 0j, 0j
        self._before: Signal | None = None

    def break_off(self) -> None:
        self._before = None

    def feed(self, samples: Samples) -> Samples:
        if len(self._votes) == MOST_VOTES and not any(self._votes) and self._turn == 1:
            return samples
        frame = samples[:, 0].astype(np.complex128)
        self._frames = min(self._frames + 1, CENTRE_FRAMES)
        moved = (frame.mean() - self._centre) / self._frames
        self._centre += moved
        self._shift += (self._turn - 1) * moved
        if self._before is not None:
            self._join(self._before - self._centre, frame[:FITTED_SAMPLES] - self._centre)
        self._before = frame[-FITTED_SAMPLES:]
        if self._turn == 1:
            return samples
        shifts = self._shift * np.exp(-np.arange(len(frame)) / STEP_FADES_IN_SAMPLES)
        self._shift = shifts[-1]
        return np.asarray(self._centre + self._turn * (frame - self._centre) + shifts, np.complex64)[:, None]

    def _join(self, before: Signal, after: Signal) -> None:
        # Mere noise, in which no sample is like the next, cannot vote. That spares an idle daemon the rest.
        if (
            not self.phase_jumps
            and abs(np.vdot(before[:-1], before[1:])) < 0.3 * np.vdot(before, before).real
        ):
            return
        old, new, error = _predictions(before, after)
        size, mismatch = abs(old * new), abs(old - new) ** 2
        jumped = mismatch > max(JUMP * size, CLEAR * error)
        if size > CLEAR * error:
            self._votes.append(jumped)
            if len(self._votes) >= LEAST_VOTES:
                self.phase_jumps = sum(self._votes) > JUMPING_SHARE * len(self._votes)
        if size and (self.phase_jumps or (self.phase_jumps is None and jumped and size > CLEAR * error)):
            turn = old * new.conjugate() / size
            # What turning leaves of the step would be a click.
            if abs(step := old - turn * new) ** 2 > error:
                self._shift += self._turn * step
            self._turn *= turn


def _predictions(before: Signal, after: Signal) -> tuple[complex, complex, float]:
    """The first sample of `after`, as each side foretells it, and the power of a prediction's error."""
    # A filter that predicts forwards also predicts the conjugate backwards.
    windows = np.concatenate([sliding_window_view(side, ORDER + 1) for side in (before, after[::-1].conj())])
    products = windows.conj().T @ windows / len(windows)
    ridge = np.eye(ORDER) * (1e-9 * products[-1, -1].real + 1e-20)
    taps = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
    error = float(np.mean(np.abs(windows[:, :-1] @ taps - windows[:, -1]) ** 2))
    return complex(before[-ORDER:] @ taps), complex(after[ORDER:0:-1] @ taps.conj()), error
