"""A noise floor for every bin that needs no tuning."""

import math

import numpy as np

from radard.stream import Floats

# The floor is learned anew after each round.
ROUND_FRAMES = 24
MEMORY_ROUNDS = 20
# Frames overlap, so one in three says nearly as much as all of them.
STRIDE_FRAMES = 3
# Motion leaves most bins alone much of the time, so a low quantile sees only what is steady.
QUANTILE = 0.2
# An estimate from n frames is raised by the share CAUTION_FRAMES / n, to cover its variance.
CAUTION_FRAMES = 8
# A frame lifts the floor only if its noise is this many times higher, since a hand can cause less.
LIFT_SLACK = 1.25
# A large lift is multiplied by up to this, since one frame gives only a rough estimate.
LIFT_CAUTION = 2.0
# Bins this far under the louder ones lie beyond a low-pass filter, and say nothing about the noise.
DEAD_BAND = 100.0
LOUDER_QUANTILE = 0.8
SILENCE = 1e-24


def _noise_mean(power: Floats, scale: float) -> Floats:
    """The mean of the exponentially distributed noise along the last axis, which it sorts, times `scale`."""
    rank = int(QUANTILE * power.shape[-1])
    power.sort()
    return power[..., rank] * (scale / -math.log(1 - (rank + 1) / (power.shape[-1] + 1)))


class NoiseFloor:
    """The last ten seconds give the floor's shape; until the first round it is flat.

    Each frame can lift all of it at once, which follows a jump in gain or noise and discounts a click.
    """

    def __init__(self, receivers: int, bins: int) -> None:
        self.learning = True
        self._memory = np.empty((receivers, bins, MEMORY_ROUNDS * ROUND_FRAMES // STRIDE_FRAMES), np.float32)
        self.forget()

    def forget(self) -> None:
        self._set_floor(np.full(self._memory.shape[:2], SILENCE, np.float32), slice(None))
        self._frames, self._learn_at = 0, ROUND_FRAMES

    def feed(self, power: Floats) -> Floats:
        noise = np.empty_like(power)
        done = 0
        while done < len(power):
            part = power[done : done + self._learn_at - self._frames]
            if (first := -self._frames % STRIDE_FRAMES) < len(part):
                kept = part[first::STRIDE_FRAMES].transpose(1, 2, 0)
                at = (self._frames + first) // STRIDE_FRAMES % self._memory.shape[2]
                self._memory[..., at : at + kept.shape[2]] = kept
            levels = _noise_mean(part[..., self._live] * self._whitening, 1 / LIFT_SLACK)
            # In a quiet room, most live blocks have nothing to lift.
            if np.count_nonzero(levels > self._white):
                # In double precision, or a signal in raw counts would overflow against silence.
                lift = np.divide(levels, self._white, dtype=float)
                lift = np.maximum(lift, 1) * np.minimum(np.maximum(lift / 2, 1), LIFT_CAUTION)
                np.multiply(self._floor, lift[..., None], out=noise[done : done + len(part)])
            else:
                noise[done : done + len(part)] = self._floor
            done += len(part)
            self._frames += len(part)
            if self._frames == self._learn_at:
                self._end_round()
        return noise

    def _end_round(self) -> None:
        # A full memory changes slowly.
        self._learn_at += ROUND_FRAMES * (1 if self._frames < MEMORY_ROUNDS * ROUND_FRAMES else 2)
        if not self.learning:
            return
        seen = self._memory[..., : self._frames // STRIDE_FRAMES].copy()
        # A bin that came out low by chance would turn noise into motion, so err upward.
        floor = _noise_mean(seen, 1 + CAUTION_FRAMES / seen.shape[-1])
        louder = np.sort(floor[0])[int(LOUDER_QUANTILE * floor.shape[1])]
        [live] = (floor[0] >= louder / DEAD_BAND).nonzero()
        band = slice(live[0], live[-1] + 1)
        ranked = np.sort(floor[:, band])
        self._set_floor(np.maximum(floor, ranked[:, ranked.shape[1] // 2, None] + SILENCE), band)

    def _set_floor(self, floor: Floats, live: slice) -> None:
        self._floor, self._live, self._white = floor, live, np.minimum.reduce(floor, axis=1)
        self._whitening = self._white[:, None] / floor[:, live]
