"""Fits the score on simulated lessons and their use."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from radard.progress import progress
from radard.recognition.encoder import STEP_S
from radard.recognition.score import INPUTS, Scorer

from .echoes import OTHERS
from .episodes import RIGHT, STRAY, WRONG, Run

HIDDEN, STEPS, BATCH = 32, 8000, 2048
WEIGHT_DECAY = 0.05
# In standard deviations. Real hands differ from simulated ones, most of all in the encoder's opinion.
INPUT_NOISE, OPINION_NOISE = 0.2, 0.8
OPINIONS = (
    "objectness",
    "lesson_objectness",
    "other_hand",
    "run_up_objectness",
    "ended_then",
    "ended",
    "began_then",
    "goes_on",
)
# A false event is worse than a miss, and a room runs all day.
ROOM_WEIGHT, MIX_UP_WEIGHT = 20.0, 2.0
CLEAR_WEIGHT_PER_S, CLEAR_NEPERS, VISIBLE_SHORTFALL = 40.0, (2.0, 4.0), (0.03, 0.12)
PLAIN_WEIGHT, ALONE_NEPERS, LATE_SHARE = 10.0, 2.5, 0.7
# The similarity, under what its template expects, from which the user's hand has in effect made the gesture.
SAME_MOTION = 0.1


def fit(runs: Sequence[Run]) -> Scorer:
    inputs = torch.from_numpy(np.concatenate([run.inputs for run in runs]))
    right = torch.from_numpy(np.concatenate([run.truths == RIGHT for run in runs])).float()
    shares = torch.from_numpy(np.concatenate([_shares(run) for run in runs]))
    mean, scale = inputs.mean(dim=0), inputs.std(dim=0) + 1e-3
    inputs = (inputs - mean) / scale
    noise = torch.tensor([OPINION_NOISE if name in OPINIONS else INPUT_NOISE for name in INPUTS])
    hidden, output = nn.Linear(len(mean), HIDDEN), nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=WEIGHT_DECAY)
    for step in progress(range(STEPS), "Fitting the score"):
        optimiser.param_groups[0]["lr"] = 0.01 * min(1, 2 - 2 * step / STEPS)
        rows = torch.randint(len(inputs), [BATCH])
        logits = output(torch.tanh(hidden(inputs[rows] + noise * torch.randn(BATCH, len(mean)))))[:, 0]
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


def _shares(run: Run) -> np.ndarray:
    """How much each look counts."""
    given = dict(zip(INPUTS, run.inputs.T, strict=True))
    # Another gesture is no excuse where a long, clear echo shows the difference.
    clear = np.interp(np.minimum(given["over_room"], given["snr"] - 2), CLEAR_NEPERS, (0, 1)) * (
        1 - given["one_channel"]
    )
    clear *= np.interp(-given["worst_stretch"], VISIBLE_SHORTFALL, (0, 1))
    mix_up = MIX_UP_WEIGHT + CLEAR_WEIGHT_PER_S * clear * np.exp(given["length"]) * STEP_S
    shares = np.where(run.truths == WRONG, mix_up, ROOM_WEIGHT if run.kind in OTHERS else 1)
    if run.model == "taught" and run.kind not in OTHERS:
        # Nothing could tell a return that is like a taught stroke from that stroke.
        thirds = np.array([given[f"{part}_third"] for part in ("first", "middle", "last")])
        shares[(run.truths == STRAY) & (thirds.min(axis=0) > -SAME_MOTION)] = 0
        # However odd the gesture, it must be heard in the end if it is made alone and as in the lesson.
        alone = np.minimum(given["over_run_up"], given["over_after"]) > ALONE_NEPERS
        last_looks = given["waited"] > LATE_SHARE
        shares[(run.truths == RIGHT) & alone & last_looks & (thirds.min(axis=0) > -SAME_MOTION)] = (
            PLAIN_WEIGHT
        )
    return shares.astype(np.float32)
