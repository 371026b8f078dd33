"""From examples to the parts of a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from radard.classify.cnn.description import DESCRIPTION_PART, NETWORK_PART, Description, Grid
from radard.pipeline.stft import MAX_SPEED_MPS
from radard.training.cnn import loops
from radard.training.cnn.augment import Augmenter
from radard.training.cnn.calibration import choose_temperature, choose_threshold
from radard.training.cnn.dataset import MOST_VALIDATION, VALIDATION_SHARE, Dataset, hold_out
from radard.training.cnn.decoys import make_decoys
from radard.training.cnn.export import to_onnx
from radard.training.cnn.networks import Compact, Paper
from radard.training.examples import Example
from radard.training.options import TrainOptions
from radard.training.trainer import train_on_examples

COMPACT_SIZE = (40, 32)
COMPACT_KNEE_MPS = 0.4
PAPER_SIZE = (32, 32)
# Decoys make up for any shortfall from this many real examples of no gesture.
ENOUGH_NEGATIVES = 1500
NEGATIVE_SHARE = 0.3
# The last steps, which take in the validation examples too where examples are scarce.
FINAL_SHARE = 0.3


def fit(examples: Sequence[Example], labels: tuple[str, ...], options: TrainOptions) -> dict[str, bytes]:
    classes = [labels.index(e.label) if e.label in labels else len(labels) for e in examples]
    with _repeatable(options.seed):
        recipe = _fit_paper if options.architecture == "paper" else _fit_compact
        network, description, data = recipe(examples, classes, labels, options)
        return {NETWORK_PART: to_onnx(network, data), DESCRIPTION_PART: msgspec.json.encode(description)}


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread gives the same result on any number of cores, and layers this small gain little from more."""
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
) -> tuple[nn.Module, Description, Dataset]:
    none, grid = len(labels), Grid(*options.input_size or COMPACT_SIZE, MAX_SPEED_MPS, COMPACT_KNEE_MPS)
    motions = [example.motion for example in examples]
    held = hold_out(classes, [example.recording for example in examples], none, options.seed).tolist()
    gestures = [row for row, kind in enumerate(classes) if kind != none]
    if (attempts := ENOUGH_NEGATIVES - classes.count(none)) > 0:
        matcher = train_on_examples([examples[row] for row in gestures], "knn", options).classifier
        random = np.random.default_rng(options.seed)
        decoys = make_decoys([motions[row] for row in gestures], matcher, attempts, random)
        motions += [motion for motion, _ in decoys]
        held += [held[gestures[source]] for _, source in decoys]
    data = Dataset.of(motions, classes + [none] * (len(motions) - len(classes)), grid)
    every, aside = torch.arange(len(data)), torch.tensor(held)
    # With two examples of each gesture there is nothing to spare, and the neutral calibration is close.
    validation = data[every[aside] if aside.any() else every]

    network = Compact(grid, motions[0].frames.spectra.shape[1], none + 1, options.width)
    augment = Augmenter(grid, options.variety)
    steps = options.steps or default_steps(len(gestures))
    scarce = len(examples) * VALIDATION_SHARE < MOST_VALIDATION
    final_steps = int(FINAL_SHARE * steps) if scarce else 0

    def batches(rows: Tensor) -> Iterator[Dataset]:
        return loops.varied_batches(
            data, rows, _weights(data.classes[rows], rows >= len(examples), none), augment
        )

    epochs = loops.train_compact(network, batches(every[~aside]), validation, steps - final_steps)
    calibration = _calibrate(network, validation)
    if final_steps:
        loops.train_compact(network, batches(every), validation, final_steps, loops.PEAK_RATE / 2)
    return network, Description("compact", grid, *calibration, tuple(epochs)), data


def default_steps(gestures: int) -> int:
    return min(round(50 * gestures**0.5), 20_000)


def _weights(classes: Tensor, decoy: Tensor, none: int) -> Tensor:
    """Every gesture is drawn equally often. A real example of no gesture counts for several decoys."""
    weights = (1 - NEGATIVE_SHARE) / none / classes.bincount()[classes]
    negatives = torch.where(decoy, 1.0, 3.0)[classes == none]
    weights[classes == none] = NEGATIVE_SHARE * negatives / max(float(negatives.sum()), 200.0)
    return weights


def _fit_paper(
    examples: Sequence[Example], classes: list[int], labels: tuple[str, ...], options: TrainOptions
) -> tuple[nn.Module, Description, Dataset]:
    # A knee at the top speed leaves the rows close to evenly spaced, as a plain spectrogram's are.
    grid = Grid(*options.input_size or PAPER_SIZE, MAX_SPEED_MPS, MAX_SPEED_MPS)
    data = Dataset.of([example.motion for example in examples], classes, grid)
    shuffled = torch.randperm(len(data))
    spare = int(VALIDATION_SHARE * len(data))
    training, validation = data[shuffled[spare:]], data[shuffled[: spare or None]]
    network = Paper(grid, examples[0].motion.frames.spectra.shape[1], len(labels) + 1)
    epochs = loops.train_paper(network, training, validation, options.epochs)
    return network, Description("paper", grid, *_calibrate(network, validation), tuple(epochs)), data


def _calibrate(network: nn.Module, validation: Dataset) -> tuple[float, float]:
    logits = loops.predict(network, validation)
    temperature = choose_temperature(logits, validation.classes)
    return temperature, choose_threshold(logits / temperature, validation.classes)
