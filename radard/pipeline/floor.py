"""A noise floor for every bin that needs no tuning."""

import math

import numpy as np

from radard.stream import Floats

STEP_FRAMES = 25
MEMORY_STEPS = 20
FIRST_STEPS = 2
# Frames overlap, so one in five says as much as all of them.
STRIDE_FRAMES = 5
# Motion leaves most bins alone much of the time, so a low quantile sees only what is steady.
QUANTILE = 0.25
CAUTION_FRAMES = 8
SILENCE = 1e-24


def _noise_mean(power: Floats) -> Floats:
    """The mean of the exponentially distributed noise along the last axis, whatever stands above it."""
    rank = int(QUANTILE * power.shape[-1])
    return np.sort(power)[..., rank] / -math.log(1 - (rank + 1) / (power.shape[-1] + 1))


class NoiseFloor:
    """The last ten seconds give the floor's shape. Each frame can lift all of it at once,
    which follows a jump in gain or noise and discounts a click."""

    def __init__(self, receivers: int, bins: int) -> None:
        self._step = np.empty((STEP_FRAMES, receivers, bins), np.float32)
        self._memory = np.empty((receivers, bins, MEMORY_STEPS, STEP_FRAMES // STRIDE_FRAMES), np.float32)
        self._floor = np.full((receivers, bins), SILENCE, np.float32)
        self._frames = 0

    def feed(self, power: Floats) -> Floats:
        noise = np.empty_like(power)
        done = 0
        while done < len(power):
            filled = self._frames % STEP_FRAMES
            part = power[done : done + STEP_FRAMES - filled]
            self._step[filled : filled + len(part)] = part
            noise[done : done + len(part)] = self._floor
            done += len(part)
            self._frames += len(part)
            if not self._frames % STEP_FRAMES:
                self._learn_step()
        noise *= np.maximum(_noise_mean(power / noise), 1)[..., None]
        return noise

    def _learn_step(self) -> None:
        steps = self._frames // STEP_FRAMES
        self._memory[:, :, (steps - 1) % MEMORY_STEPS] = self._step[::STRIDE_FRAMES].transpose(1, 2, 0)
        if steps >= FIRST_STEPS:
            seen = self._memory[:, :, :steps].reshape(*self._floor.shape, -1)
            # A bin that came out low by chance would turn noise into motion, so err upward.
            floor = _noise_mean(seen) * (1 + CAUTION_FRAMES / seen.shape[-1])
            typical = np.sort(floor)[:, floor.shape[1] // 2, None]
            self._floor = np.maximum(floor, typical + SILENCE)
