"""Trains the dial's network, models/dial.npz, on the simulator alone."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from radard.recognition.arrays import write_arrays
from radard.recognition.dial.features import HOP_S, WARM_UP_HOPS
from radard.recognition.dial.network import LEVEL_WEIGHT, MOST_GAIN, OFFSET_MPS
from scripts.modelling.dial_takes import examples

DENSE_UNITS = 128
LSTM_UNITS = 96
SHARD_TAKES = 200
HOPS = 168
# One shard in so many holds long takes, so that the network stays steady through a long use.
LONG_EVERY = 8
LONG_HOPS = 504
BATCH = 32
# The hand counts as lost once the error is over this length plus this share of the greatest travel.
LOST_ERROR_M = 0.03
LOST_ERROR_SHARE = 0.2


class Stage(NamedTuple):
    """At an effort of 1. A stage adds its shards to those before, and gives them half of the batches."""

    shards: float
    hard: bool
    steps: int
    learning_rate: float


CURRICULUM = (
    Stage(shards=17, hard=False, steps=4300, learning_rate=4e-3),
    Stage(shards=4.6, hard=True, steps=1150, learning_rate=1.5e-3),
)


class Shard(NamedTuple):
    inputs: Tensor
    candidates_mps: Tensor
    travel_m: Tensor
    leaving: Tensor


class TrainingNetwork(nn.Module):
    """The PyTorch form of `DialNetwork`, which runs the exported weights with NumPy."""

    def __init__(self, inputs: int, candidates: int) -> None:
        super().__init__()
        self.reader = nn.Linear(inputs, DENSE_UNITS)
        self.memory = nn.LSTM(DENSE_UNITS, LSTM_UNITS, batch_first=True)
        self.mixer = nn.Linear(DENSE_UNITS + LSTM_UNITS, DENSE_UNITS)
        self.head = nn.Linear(DENSE_UNITS, candidates + 3)
        # The forget gates start open.
        bias = self.memory.get_parameter("bias_ih_l0")
        bias.data[LSTM_UNITS : 2 * LSTM_UNITS] = torch.linspace(0, 4, LSTM_UNITS)

    def forward(self, inputs: Tensor, candidates_mps: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.reader(inputs).relu()
        outputs = self.head(self.mixer(torch.cat((seen, self.memory(seen)[0]), -1)).relu()).float()
        logits, offset, gain, lost = outputs.split([candidates_mps.shape[-1], 1, 1, 1], -1)
        attention = (logits + LEVEL_WEIGHT * inputs[..., : logits.shape[-1]]).softmax(-1)
        chosen_mps = (attention * candidates_mps).sum(-1, keepdim=True)
        return (MOST_GAIN * gain.sigmoid() * chosen_mps + OFFSET_MPS * offset)[..., 0], lost[..., 0]

    def arrays(self) -> dict[str, NDArray[np.float16]]:
        state = {name: values for name, values in self.state_dict().items() if not name.startswith("memory")}
        weight_in, weight_back, bias_in, bias_back = (each.data for each in self.memory.parameters())
        state |= {"memory.weight": torch.hstack((weight_in, weight_back)), "memory.bias": bias_in + bias_back}
        return {name: values.half().numpy() for name, values in state.items()}


def simulate_shard(seed: int, number: int, hard: bool, takes: int) -> Shard:
    hops = HOPS if (number + 1) % LONG_EVERY else LONG_HOPS
    first = (1000 * (seed + 1) + number) * SHARD_TAKES
    rows = [row for take in range(takes * HOPS // hops) for row in examples(first + take, hops, hard)]
    inputs, candidates, travel, leaving = (torch.tensor(np.array(each)) for each in zip(*rows, strict=True))
    return Shard(inputs.half(), candidates.half(), travel.float(), leaving.float())


def loss_of(speeds_mps: Tensor, lost_logits: Tensor, travel_m: Tensor, leaving: Tensor) -> Tensor:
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
    # The network also learns to report that it has followed something other than the hand.
    astray = (path_m - true_m).abs() > LOST_ERROR_M + LOST_ERROR_SHARE * true_m.abs().cummax(1).values
    lost = torch.maximum(1 - dialling, astray.float())
    return loss + 4 * functional.binary_cross_entropy_with_logits(lost_logits[:, WARM_UP_HOPS:], lost)


def fit(
    network: TrainingNetwork, shards: list[Shard], steps: int, rate: float, rng: np.random.Generator
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for _ in range(steps):
        drawn = shards[rng.integers(len(shards))]
        takes, hops, _ = drawn.inputs.shape
        rows = rng.choice(takes, BATCH * (HOPS + WARM_UP_HOPS) // hops, replace=False)
        inputs, candidates_mps, travel_m, leaving = (each[rows].float() for each in drawn)
        with torch.autocast("cpu", torch.bfloat16):
            speeds_mps, lost_logits = network(inputs, candidates_mps)
        loss = loss_of(speeds_mps, lost_logits, travel_m, leaving)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def train(seed: int, effort: float) -> bytes:
    """An effort of 1 takes under 5 minutes of one core. The figures of docs/dial.md need an effort of 3."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), None
    earlier: list[Shard] = []
    for shards, hard, steps, rate in CURRICULUM:
        takes = max(BATCH // 2, round(SHARD_TAKES * min(1, shards * effort)))
        new = [
            simulate_shard(seed, len(earlier) + number, hard, takes)
            for number in range(math.ceil(shards * effort))
        ]
        network = network or TrainingNetwork(new[0].inputs.shape[-1], new[0].candidates_mps.shape[-1])
        mixed = new * (len(earlier) // len(new) or 1) + earlier
        fit(network, mixed, max(2, round(steps * effort)), rate, rng)
        earlier += new
    assert network
    return write_arrays({**network.arrays(), "seed": seed})
