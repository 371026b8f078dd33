"""Trains the dial's network, models/dial.npz, on the simulator alone."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from radard.recognition.arrays import write_arrays
from radard.recognition.dial.features import HOP_S, WARM_UP_HOPS
from radard.recognition.dial.network import LEVEL_WEIGHT, MOST_GAIN, OFFSET_MPS
from scripts.modelling.dial_takes import examples

WIDTH, MEMORY = 128, 96
SHARD_TAKES = 200
# Every so many shards hold long takes, so that the network stays steady through a long use.
HOPS, LONG_HOPS, LONG_EVERY = 168, 504, 8
BATCH = 32
# Each stage adds its shards to those before, and gives them half of the batches.
# At an effort of 1: its shards, whether their takes are hard, its steps and its learning rate.
STAGES = ((17, False, 4300, 4e-3), (4.6, True, 1150, 1.5e-3))
ASTRAY_M, ASTRAY_SHARE = 0.03, 0.2


class Twin(nn.Module):
    """Of radard.recognition.dial.network."""

    def __init__(self, inputs, candidates):
        super().__init__()
        self.reader, self.memory = nn.Linear(inputs, WIDTH), nn.LSTM(WIDTH, MEMORY, batch_first=True)
        self.mixer, self.head = nn.Linear(WIDTH + MEMORY, WIDTH), nn.Linear(WIDTH, candidates + 3)
        # The forget gates start open.
        self.memory.bias_ih_l0.data[MEMORY : 2 * MEMORY] = torch.linspace(0, 4, MEMORY)

    def forward(self, inputs, candidates_mps):
        seen = self.reader(inputs).relu()
        outputs = self.head(self.mixer(torch.cat((seen, self.memory(seen)[0]), -1)).relu()).float()
        logits, offset, gain, lost = outputs.split([candidates_mps.shape[-1], 1, 1, 1], -1)
        attention = (logits + LEVEL_WEIGHT * inputs[..., : logits.shape[-1]]).softmax(-1)
        chosen_mps = (attention * candidates_mps).sum(-1, keepdim=True)
        return (MOST_GAIN * gain.sigmoid() * chosen_mps + OFFSET_MPS * offset)[..., 0], lost[..., 0]

    def arrays(self):
        state = {name: values for name, values in self.state_dict().items() if not name.startswith("memory")}
        weight_in, weight_back, bias_in, bias_back = (each.data for each in self.memory.parameters())
        state |= {"memory.weight": torch.hstack((weight_in, weight_back)), "memory.bias": bias_in + bias_back}
        return {name: values.half().numpy() for name, values in state.items()}


def shard(seed, number, hard, takes):
    hops = HOPS if (number + 1) % LONG_EVERY else LONG_HOPS
    first = (1000 * (seed + 1) + number) * SHARD_TAKES
    rows = [row for take in range(takes * HOPS // hops) for row in examples(first + take, hops, hard)]
    inputs, candidates, travel, leaving = (torch.tensor(np.array(each)) for each in zip(*rows, strict=True))
    return inputs.half(), candidates.half(), travel.float(), leaving.float()


def loss_of(speeds_mps, lost_logits, travel_m, leaving):
    """Errors count against the tolerance of 1 cm or 10%, by their logarithm, as some takes are hopeless."""
    dialling = (1 - leaving)[:, WARM_UP_HOPS:]
    path_m, true_m = speeds_mps[:, WARM_UP_HOPS:].cumsum(1) * HOP_S, travel_m[:, WARM_UP_HOPS:]
    errors = (path_m - true_m) / (0.1 * true_m.abs().cummax(1).values).clamp(min=0.01)
    loss = (dialling * ((4 * errors**2).log1p() + 0.2 * errors.abs())).mean()
    # Speeds over a few hops give the gradient that the sum of a whole take is too coarse for.
    true_mps = travel_m.diff(dim=1) / HOP_S
    for hops in (2, 12):
        found, true, gone = (
            functional.avg_pool1d(each, hops) for each in (speeds_mps[:, 1:], true_mps, leaving[:, 1:])
        )
        misses = (found - true) / (0.03 / hops**0.5 + 0.12 * true.abs())
        loss += ((1 - 0.8 * gone) * (misses**2).log1p()).mean()
    # The network also learns to own up when it has followed something else.
    astray = (path_m - true_m).abs() > ASTRAY_M + ASTRAY_SHARE * true_m.abs().cummax(1).values
    lost = torch.maximum(1 - dialling, astray.float())
    return loss + 4 * functional.binary_cross_entropy_with_logits(lost_logits[:, WARM_UP_HOPS:], lost)


def fit(twin, shards, steps, rate, rng):
    optimiser = torch.optim.AdamW(twin.parameters(), rate, (0.9, 0.98), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for _ in range(steps):
        drawn = shards[rng.integers(len(shards))]
        rows = rng.choice(len(drawn[0]), BATCH * (HOPS + WARM_UP_HOPS) // drawn[0].shape[1], replace=False)
        inputs, candidates_mps, travel_m, leaving = (each[rows].float() for each in drawn)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = twin(inputs, candidates_mps)
        loss = loss_of(*outputs, travel_m, leaving)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def train(seed: int, effort: float) -> bytes:
    """An effort of 1 takes under 5 minutes of one core. The figures of docs/dial.md need an effort of 3."""
    torch.manual_seed(seed)
    rng, twin, earlier = np.random.default_rng(seed), None, []
    for shards, hard, steps, rate in STAGES:
        takes = max(BATCH // 2, round(SHARD_TAKES * min(1, shards * effort)))
        new = [
            shard(seed, len(earlier) + number, hard, takes) for number in range(math.ceil(shards * effort))
        ]
        twin = twin or Twin(*(each.shape[-1] for each in new[0][:2]))
        fit(twin, new * (len(earlier) // len(new) or 1) + earlier, max(2, round(steps * effort)), rate, rng)
        earlier += new
    return write_arrays(twin.arrays() | {"seed": seed})
