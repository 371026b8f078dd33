"""Trains the network that finds a hand's bursts of movement."""

import io
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.picture import ROWS
from radard.recognition.motion import network as finder

from .descent import descend
from .scenes import Scene

# The lags and the width of each layer. Together they see five seconds.
LAYERS = (
    *(((1, 0), 96), ((1, 0), 64)),
    *(((2 * lag, lag, 0), 64) for lag in (1, 2, 4, 8, 16, 32)),
    ((0,), finder.OUTPUTS),
)
INPUT_SCALE = 0.4
CROP_STEPS, BATCH = 400, 12
# The weights of a step at which a gesture, or any other burst, has just ended.
GESTURE_WEIGHT, OTHER_WEIGHT = 3.0, 0.7


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [finder.INPUTS, *(width for _, width in LAYERS)]
        self.layers = nn.ModuleList(
            nn.Linear(len(lags) * before, width)
            for (lags, width), before in zip(LAYERS, widths, strict=False)
        )

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows * INPUT_SCALE
        for (lags, width), layer in zip(LAYERS[:-1], self.layers, strict=False):
            padded = functional.pad(rows, (0, 0, lags[0], 0))
            seen = torch.cat([padded[:, lags[0] - lag :][:, : rows.shape[1]] for lag in lags], dim=2)
            rows = layer(seen).relu() + rows if width == rows.shape[2] else layer(seen).relu()
        return self.layers[-1](rows)

    def stored(self) -> bytes:
        arrays = {}
        for number, ((lags, _), layer) in enumerate(zip(LAYERS, self.layers, strict=True)):
            weights = layer.weight.detach().numpy().T * (1 if number else INPUT_SCALE)
            arrays[f"lags{number}"] = np.array(lags)
            arrays[f"weights{number}"] = np.ascontiguousarray(weights, np.float16)
            arrays[f"biases{number}"] = layer.bias.detach().numpy()
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()


def lesson(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The inputs, and for each step: the index of the rest, the place among the lengths, and a weight."""
    frames = FrontEnd(scene.format).feed(scene.samples)
    frames = frames[: len(frames) // finder.STEP_FRAMES * finder.STEP_FRAMES]
    times_s = frames.times_s[finder.STEP_FRAMES - 1 :: finder.STEP_FRAMES]
    targets = np.tile(np.array([len(finder.RESTS), 0, 1], np.float32), (len(times_s), 1))
    if len(scene.moves):
        latest = scene.moves[:, 1].searchsorted(times_s) - 1
        began_s, _, end_s, numbers = scene.moves[latest].T
        rests = np.ceil(np.maximum(times_s - end_s, 0) / frames.hop_s / finder.STEP_FRAMES)
        seen = (latest >= 0) & (rests < len(finder.RESTS))
        lengths = np.log(np.maximum((end_s - began_s) / frames.hop_s, 1))
        places = np.interp(lengths, np.log(finder.LENGTHS), np.arange(len(finder.LENGTHS)))
        acts = [scene.acts[number] for number in numbers.astype(int)]
        weights = np.array([act.clear * (GESTURE_WEIGHT if act.what >= 0 else OTHER_WEIGHT) for act in acts])
        targets[seen] = np.column_stack((rests, places, weights))[seen]
    rows = finder.inputs(frames.picture, scene.format.wavelength_m, scene.format.receivers)
    return rows.astype(np.float16), targets


def train(lessons: Iterable[tuple[np.ndarray, np.ndarray]], steps: int) -> bytes:
    kept = [(torch.from_numpy(rows), torch.from_numpy(targets)) for rows, targets in lessons]
    rng, network = np.random.default_rng(0), Network()
    rests, places = len(finder.RESTS) + 1, torch.arange(len(finder.LENGTHS))
    mirror = torch.cat(
        (torch.arange(finder.INPUTS - 2).view(-1, ROWS).flip(1).flatten(), torch.tensor([-2, -1]))
    )

    def loss() -> Tensor:
        crops = []
        for number in rng.integers(len(kept), size=BATCH):
            rows, targets = kept[number]
            first = max(0, rng.integers(-60, len(rows) - CROP_STEPS))
            rows = rows[first : first + CROP_STEPS]
            crops.append(
                (rows[:, mirror] if rng.random() < 0.5 else rows, targets[first : first + CROP_STEPS])
            )
        rows, targets = (torch.stack(part) for part in zip(*crops, strict=True))
        logits, (rest, place, weight) = network(rows.float()).flatten(0, 1), targets.flatten(0, 1).T
        resting = (rest > 0) & (rest < rests - 1)
        by_rest = functional.cross_entropy(logits[:, :rests], rest.long(), reduction="none") @ weight
        nearest = (1 - (places - place[resting, None]).abs()).relu()
        by_length = (
            functional.cross_entropy(logits[resting, rests:], nearest, reduction="none") @ weight[resting]
        )
        return (by_rest + 0.7 * by_length) / len(logits)

    descend(network, loss, steps, "Training the finder", last=[network.layers[-1]])
    return network.stored()
