"""A noise floor for every bin that needs no tuning."""

import math

import numpy as np

from radard.stream import Floats

STEP_FRAMES = 24
MEMORY_STEPS = 20
# Frames overlap, so one in three says nearly as much as all of them.
STRIDE_FRAMES = 3
# Motion leaves most bins alone much of the time, so a low quantile sees only what is steady.
QUANTILE = 0.2
CAUTION_FRAMES = 8
# One frame gives a rough estimate: a slight rise may be the hand, and a large one errs upward.
LIFT_SLACK = 1.25
LIFT_CAUTION = 2.0
# Bins this far under the louder ones lie beyond a low-pass filter, and say nothing about the noise.
DEAD_BAND = 100.0
LOUDER_QUANTILE = 0.8
SILENCE = 1e-24


def _noise_mean(power: Floats) -> Floats:
    """The mean of the exponentially distributed noise along the last axis, whatever stands above it."""
    rank = int(QUANTILE * power.shape[-1])
    return np.sort(power)[..., rank] / -math.log(1 - (rank + 1) / (power.shape[-1] + 1))


class NoiseFloor:
    """The last ten seconds give the floor's shape; until the first step it is flat.

    Each frame can lift all of it at once, which follows a jump in gain or noise and discounts a click.
    """

    def __init__(self, receivers: int, bins: int) -> None:
        self.learning = True
        self._step = np.empty((STEP_FRAMES, receivers, bins), np.float32)
        self._memory = np.empty((receivers, bins, MEMORY_STEPS, STEP_FRAMES // STRIDE_FRAMES), np.float32)
        self.forget()

    def forget(self) -> None:
        # In double precision, or a signal in raw counts would overflow against it.
        self._floor = np.full(self._step.shape[1:], SILENCE)
        self._live = slice(None)
        self._frames = 0

    def feed(self, power: Floats) -> Floats:
        noise = np.empty_like(power)
        done = 0
        while done < len(power):
            filled = self._frames % STEP_FRAMES
            part = power[done : done + STEP_FRAMES - filled]
            self._step[filled : filled + len(part)] = part
            over_floor = np.divide(part[..., self._live], self._floor[:, self._live])
            lift = np.maximum(_noise_mean(over_floor) / LIFT_SLACK, 1)
            lift *= np.minimum(np.maximum(lift / 2, 1), LIFT_CAUTION)
            np.multiply(self._floor, lift[..., None], out=noise[done : done + len(part)])
            done += len(part)
            self._frames += len(part)
            if self.learning and not self._frames % STEP_FRAMES:
                self._learn_step()
        return noise

    def _learn_step(self) -> None:
        steps = self._frames // STEP_FRAMES
        self._memory[:, :, (steps - 1) % MEMORY_STEPS] = self._step[::STRIDE_FRAMES].transpose(1, 2, 0)
        if steps > MEMORY_STEPS and steps % 2:
            return  # a full memory changes slowly
        seen = self._memory[:, :, :steps].reshape(*self._floor.shape, -1)
        # A bin that came out low by chance would turn noise into motion, so err upward.
        floor = _noise_mean(seen) * (1 + CAUTION_FRAMES / seen.shape[-1])
        louder = np.sort(floor[0])[int(LOUDER_QUANTILE * floor.shape[1])]
        live = np.flatnonzero(floor[0] >= louder / DEAD_BAND)
        self._live = slice(live[0], live[-1] + 1)
        ranked = np.sort(floor[:, self._live])
        self._floor = np.maximum(floor, ranked[:, ranked.shape[1] // 2, None] + SILENCE)
