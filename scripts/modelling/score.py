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

# The score is the mean of some small networks, which varies less from build to build than one does.
MEMBERS = 4
HIDDEN = 24
STEPS = 8000
BATCH = 2048
WEIGHT_DECAY = 0.05
# In standard deviations. Real hands differ from simulated ones, most of all in the encoder's opinion.
INPUT_NOISE = 0.2
OPINION_NOISE = 0.6
OPINIONS = (
    *("objectness", "lesson_objectness", "other_hand", "run_up_objectness"),
    *("ended_then", "ended", "began_then", "goes_on"),
)

# What an error costs, where a miss costs 1. A room runs all day.
ROOM_COST = 20.0
# Another gesture, taken for this one. It costs more for each second in which a clear echo differs.
MIX_UP_COST = 2.0
CLEAR_COST_PER_S = 14.0
# A motion that was still going on, where waiting would have shown that it is something else.
HASTE_COST = 11.0
# A miss at the last looks, of a taught gesture that is made alone and as in the lesson, however odd it is.
PLAIN_MISS_COST = 10.0

# The ranges over which an echo comes to count as clear, and a shortfall of similarity as visible.
CLEAR_NEPERS = (2.0, 4.0)
VISIBLE_SHORTFALL = (0.03, 0.12)
# With less shortfall than this, the hand has in effect made the gesture.
SAME_MOTION = 0.1
# A motion this far over what surrounds it is alone.
ALONE_NEPERS = 2.5
# The share of the longest wait from which a look is late.
LATE_SHARE = 0.7


def fit(runs: Sequence[Run], steps: int = STEPS) -> Scorer:
    inputs = torch.from_numpy(np.concatenate([run.inputs for run in runs]))
    right = torch.from_numpy(np.concatenate([run.truths == RIGHT for run in runs])).float()
    costs = torch.from_numpy(np.concatenate([_costs(run) for run in runs]))
    mean, scale = inputs.mean(dim=0), inputs.std(dim=0) + 1e-3
    inputs = (inputs - mean) / scale
    noise = torch.tensor([OPINION_NOISE if name in OPINIONS else INPUT_NOISE for name in INPUTS])
    hidden, output = nn.Linear(len(mean), MEMBERS * HIDDEN), nn.Linear(HIDDEN, MEMBERS)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=WEIGHT_DECAY)
    for step in progress(range(steps), "Fitting the score"):
        optimiser.param_groups[0]["lr"] = 0.01 * min(1, 2 - 2 * step / steps)
        rows = torch.randint(len(inputs), [BATCH])
        units = torch.tanh(hidden(inputs[rows] + noise * torch.randn(BATCH, len(mean))))
        logits = (units.view(BATCH, MEMBERS, HIDDEN) * output.weight).sum(dim=2) + output.bias
        truths = right[rows, None].expand_as(logits)
        optimiser.zero_grad()
        torch.autograd.backward(
            functional.binary_cross_entropy_with_logits(logits, truths, costs[rows, None])
        )
        optimiser.step()
    with torch.no_grad():
        scaled = hidden.weight / scale
        arrays = scaled.T.contiguous(), hidden.bias - scaled @ mean, output.weight.flatten() / MEMBERS
        weights, biases, outputs = (each.numpy() for each in arrays)
        return Scorer(weights, biases, outputs, float(output.bias.mean()), reach=0.0)


def _costs(run: Run) -> np.ndarray:
    """Of an error at each look."""
    given = dict(zip(INPUTS, run.inputs.T, strict=True))
    right, wrong, stray = (run.truths == each for each in (RIGHT, WRONG, STRAY))
    costs = np.where(right, 1, ROOM_COST if run.kind in OTHERS else 1).astype(np.float32)
    clear = np.interp(np.minimum(given["over_room"], given["snr"] - 2), CLEAR_NEPERS, (0, 1))
    clear *= (1 - given["one_channel"]) * np.interp(-given["worst_stretch"], VISIBLE_SHORTFALL, (0, 1))
    mix_ups = MIX_UP_COST + CLEAR_COST_PER_S * clear * np.exp(given["length"]) * STEP_S
    runs_on = (given["over_after"] < ALONE_NEPERS - 1) & (given["over_room"] > CLEAR_NEPERS[0])
    costs[wrong] = np.maximum(mix_ups, HASTE_COST * runs_on)[wrong]
    late = given["waited"] > LATE_SHARE
    if run.model == run.kind:
        costs[stray & ~late] = HASTE_COST
    elif run.model == "taught" and run.kind not in OTHERS:
        same = np.min([given[f"{part}_third"] for part in ("first", "middle", "last")], axis=0) > -SAME_MOTION
        # Nothing could tell a return that is like a taught stroke from that stroke.
        costs[stray & same] = 0
        alone = np.minimum(given["over_run_up"], given["over_after"]) > ALONE_NEPERS
        costs[right & same & alone & late] = PLAIN_MISS_COST
    return costs
