"""From examples to the parts of a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
import torch
from torch import Tensor, nn

from radard.learning.training.cnn import loops
from radard.learning.training.cnn.augment import Augmenter
from radard.learning.training.cnn.dataset import VALIDATION_SHARE, Dataset, hold_out
from radard.learning.training.cnn.export import to_onnx
from radard.learning.training.cnn.loops import choose_temperature, choose_threshold
from radard.learning.training.cnn.networks import Committee, Compact, Paper
from radard.learning.training.examples import Example
from radard.learning.training.options import TrainOptions
from radard.recognition.classify.cnn import (
    DESCRIPTION_PART,
    NETWORK_PART,
    Description,
)
from radard.recognition.classify.features import Grid
from radard.recognition.front_end.stft import MAX_SPEED_MPS

COMPACT_SIZE = (40, 32)
COMPACT_KNEE_MPS = 0.4
PAPER_SIZE = (32, 32)
# The share of each batch that is no gesture, once there are FEW_NEGATIVES to fill it.
NEGATIVE_SHARE = 0.3
FEW_NEGATIVES = 200.0
# With fewer examples than this, several small networks do better than one larger.
PLENTY = 5000
COMMITTEE = 4
MEMBER_WIDTH = 48
LONE_WIDTH = 64
# Steps grow with the square root of the number of gestures shown.
BATCHES_PER_ROOT = 45
LEAST_BATCHES = 150


def fit(examples: Sequence[Example], labels: tuple[str, ...], options: TrainOptions) -> dict[str, bytes]:
    classes = [labels.index(e.label) if e.label in labels else len(labels) for e in examples]
    with _repeatable(options.seed):
        recipe = _fit_paper if options.architecture == "paper" else _fit_compact
        return recipe(examples, classes, labels, options)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread gives the same result on any number of cores, and small layers need no more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def _fit_compact(
    examples: Sequence[Example], classes: list[int], labels: tuple[str, ...], options: TrainOptions
) -> dict[str, bytes]:
    none, grid = len(labels), Grid(*options.input_size or COMPACT_SIZE, MAX_SPEED_MPS, COMPACT_KNEE_MPS)
    motions = [example.motion for example in examples]
    held = hold_out(classes, [example.recording for example in examples], none, options.seed).tolist()
    gestures = [row for row, kind in enumerate(classes) if kind != none]
    data = Dataset.of(motions, classes, grid)
    every, aside = torch.arange(len(data)), torch.tensor(held)
    # With two examples of each gesture there is nothing to spare, and the neutral calibration is close.
    validation = data[every[aside] if aside.any() else every]

    members = options.members or (COMMITTEE if len(examples) < PLENTY else 1)
    width = options.width or (LONE_WIDTH if members == 1 else MEMBER_WIDTH)
    steps = options.steps or max(LEAST_BATCHES, round(BATCHES_PER_ROOT * len(gestures) ** 0.5))
    receivers, augment = motions[0].frames.spectra.shape[1], Augmenter(grid, options.variety)
    networks = [Compact(grid, receivers, none + 1, width, member) for member in range(members)]
    curves = []
    for member, network in enumerate(networks):
        # The first is measured on the validation examples, and the others need not do without them.
        rows = every if member else every[~aside]
        weights = _weights(data.classes[rows], none)
        batches = loops.varied_batches(data, rows, weights, augment)
        title = f"Training network {member + 1} of {members}"
        curves.append(tuple(loops.train_compact(network, batches, validation, steps, title)))
    description = Description("compact", grid, *_calibrate(networks[0], validation), curves[0])
    return _parts(Committee(networks), description, data)


def _weights(classes: Tensor, none: int) -> Tensor:
    """Every gesture is drawn equally often."""
    counts = classes.bincount(minlength=none + 1)
    weights = (1 - NEGATIVE_SHARE) / none / counts[classes]
    weights[classes == none] = NEGATIVE_SHARE / max(float(counts[none]), FEW_NEGATIVES)
    return weights


def _fit_paper(
    examples: Sequence[Example], classes: list[int], labels: tuple[str, ...], options: TrainOptions
) -> dict[str, bytes]:
    # A knee at the top speed leaves the rows close to evenly spaced, as a plain spectrogram's are.
    grid = Grid(*options.input_size or PAPER_SIZE, MAX_SPEED_MPS, MAX_SPEED_MPS)
    data = Dataset.of([example.motion for example in examples], classes, grid)
    shuffled = torch.randperm(len(data))
    spare = int(VALIDATION_SHARE * len(data))
    training, validation = data[shuffled[spare:]], data[shuffled[: spare or None]]
    network = Paper(grid, examples[0].motion.frames.spectra.shape[1], len(labels) + 1)
    epochs = loops.train_paper(network, training, validation, options.epochs)
    return _parts(network, Description("paper", grid, *_calibrate(network, validation), tuple(epochs)), data)


def _calibrate(network: nn.Module, validation: Dataset) -> tuple[float, float]:
    logits = loops.predict(network, validation)
    temperature = choose_temperature(logits, validation.classes)
    return temperature, choose_threshold(logits / temperature, validation.classes)


def _parts(network: nn.Module, description: Description, data: Dataset) -> dict[str, bytes]:
    graph = to_onnx(network, data.features[:1].float(), data.durations_s[:1])
    return {NETWORK_PART: graph, DESCRIPTION_PART: msgspec.json.encode(description)}
