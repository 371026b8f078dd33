"""Fits the score on simulated lessons and their use."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from radard.progress import progress
from radard.recognition.score import INPUTS, Scorer

from .echoes import OTHERS
from .episodes import RIGHT, STRAY, Run

HIDDEN, STEPS, BATCH = 32, 5000, 2048
# Real hands and rooms differ from simulated ones, so no single input may count for much.
INPUT_NOISE, WEIGHT_DECAY = 0.4, 0.05
# A false event is worse than a miss, and a room runs all day.
ROOM_WEIGHT = 10.0
# The similarity, under what its template expects, from which the user's hand has in effect made the gesture.
SAME_MOTION = 0.1


def fit(runs: Sequence[Run]) -> Scorer:
    inputs = torch.from_numpy(np.concatenate([run.inputs for run in runs]))
    right = torch.from_numpy(np.concatenate([run.truths == RIGHT for run in runs])).float()
    shares = torch.cat([torch.full([len(r.truths)], ROOM_WEIGHT if r.kind in OTHERS else 1.0) for r in runs])
    shares *= torch.from_numpy(np.concatenate([~_same_motion(run) for run in runs]))
    mean, scale = inputs.mean(dim=0), inputs.std(dim=0) + 1e-3
    inputs = (inputs - mean) / scale
    hidden, output = nn.Linear(len(mean), HIDDEN), nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=WEIGHT_DECAY)
    for step in progress(range(STEPS), "Fitting the score"):
        optimiser.param_groups[0]["lr"] = 0.01 * min(1, 2 - 2 * step / STEPS)
        rows = torch.randint(len(inputs), [BATCH])
        logits = output(torch.tanh(hidden(inputs[rows] + INPUT_NOISE * torch.randn(BATCH, len(mean)))))[:, 0]
        optimiser.zero_grad()
        torch.autograd.backward(
            functional.binary_cross_entropy_with_logits(logits, right[rows], shares[rows])
        )
        optimiser.step()
    with torch.no_grad():
        scaled = hidden.weight / scale
        arrays = scaled.T.contiguous(), hidden.bias - scaled @ mean, output.weight[0].clone()
        weights, biases, outputs = (each.numpy() for each in arrays)
        return Scorer(weights, biases, outputs, float(output.bias), reach=0.0)


def _same_motion(run: Run) -> np.ndarray:
    """Wrong matches that nothing could tell from right ones, such as a return like a taught stroke."""
    thirds = run.inputs[:, INPUTS.index("first_third") : INPUTS.index("last_third") + 1]
    taught_hand = run.model == "taught" and run.kind not in OTHERS
    same: np.ndarray = taught_hand & (run.truths == STRAY) & (thirds.min(axis=1, initial=0) > -SAME_MOTION)
    return same
