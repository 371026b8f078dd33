"""Varies a batch as another hand, placement or sensor would have."""

import math

import torch
from torch import Tensor

from radard.learning.training.cnn.dataset import Dataset
from radard.recognition.classify.features import Grid
from radard.recognition.front_end.log_snr import row_speeds_mps

# How far each property strays either way, at a variety of 1.
TIME_SCALE = 1.35
SPEED_SCALE = 1.35
# Shares of the motion: how far each end moves, and how far its middle runs early or late.
ENDS_SHARE = 0.1
RHYTHM_SHARE = 0.06
# In nepers of power.
WEAKER_NEPERS = 2.0
STRONGER_NEPERS = 1.0
RIPPLE_NEPERS = 0.7
NOISE_NEPERS = 0.6


class Augmenter:
    def __init__(self, grid: Grid, variety: float) -> None:
        self._grid, self._variety = grid, variety
        self._rows_mps = torch.from_numpy(row_speeds_mps(grid.speeds, grid.top_mps, grid.knee_mps))
        self._moments = (torch.arange(grid.times) + 0.5) / grid.times
        waves = torch.arange(1, 4)[:, None]
        self._sways = torch.sin(math.pi * waves * self._moments) / waves
        # Drawing fresh noise for each batch would cost as much as the network does.
        knots = torch.randn(512, 1, grid.times // 2, grid.speeds // 2)
        self._blotches = torch.nn.functional.interpolate(knots, (grid.times, grid.speeds), mode="bilinear")[
            :, 0
        ]

    def __call__(self, batch: Dataset) -> Dataset:
        variety, rows, count = self._variety, self._grid.speeds, len(batch)
        first, last = _uniform(2, count, 1) * (variety * ENDS_SHARE)
        span = 1 + last - first
        moments = first + span * self._moments + _uniform(count, 3) * (variety * RHYTHM_SHARE) @ self._sways
        warped = _interpolation(moments * self._grid.times - 0.5, self._grid.times) @ batch.features

        faster = SPEED_SCALE ** (variety * _uniform(count, 1))
        reach = math.asinh(self._grid.top_mps / self._grid.knee_mps)
        sources = (torch.asinh(self._rows_mps / faster / self._grid.knee_mps) / reach + 1) * (rows - 1) / 2
        log_snr = warped[..., :rows] @ _interpolation(sources, rows).transpose(1, 2)

        gain = torch.rand(count, 1, 1) * (WEAKER_NEPERS + STRONGER_NEPERS) - WEAKER_NEPERS
        ripple, noise = (self._blotches[torch.randint(len(self._blotches), (count,))] for _ in range(2))
        # The echo's gain changes, and noise takes up what it loses; the floor stays where it was.
        echo = log_snr + variety * (gain + RIPPLE_NEPERS * ripple) * (log_snr / 2).clamp(0, 1)
        log_snr = echo + noise * (variety * NOISE_NEPERS * torch.rand(count, 1, 1)) * (1 - echo / 3).clamp(
            0, 1
        )

        curves = warped[..., rows:] * faster[..., None]
        durations_s = batch.durations_s * span[:, 0] * TIME_SCALE ** (variety * _uniform(count))
        return Dataset(torch.cat((log_snr, curves), dim=2), durations_s, batch.classes)


def _uniform(*shape: int) -> Tensor:
    return torch.empty(shape).uniform_(-1, 1)


def _interpolation(positions: Tensor, length: int) -> Tensor:
    """(batch, positions, length): the weights that read a sequence between its samples."""
    positions = positions.clamp(0, length - 1.001)[..., None]
    below = positions.long()
    weights = torch.zeros(*positions.shape[:2], length)
    return weights.scatter_(2, below, 1 - (positions - below)).scatter_(2, below + 1, positions - below)
