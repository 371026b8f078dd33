"""The training loop of each architecture, and the calibration that follows it."""

import copy
import math
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from radard.learning.training.cnn.augment import Augmenter
from radard.learning.training.cnn.dataset import Dataset
from radard.learning.training.cnn.networks import Paper
from radard.progress import progress
from radard.recognition.classify.cnn import Epoch

# A false gesture is worse than a missed one.
FALSE_COST = 2.0
# Each pull toward the neutral choice weighs about as much as this many examples, for small validation sets.
PRIOR_EXAMPLES = 2.0
TEMPERATURES = torch.logspace(-1, 2, 31, base=2)
THRESHOLD_LOG_ODDS = torch.linspace(-1.5, 3.5, 51)


def choose_temperature(logits: Tensor, classes: Tensor) -> float:
    losses = torch.stack([cross_entropy(logits / t, classes, reduction="sum") for t in TEMPERATURES])
    return float(TEMPERATURES[(losses + PRIOR_EXAMPLES * TEMPERATURES.log() ** 2).argmin()])


def choose_threshold(logits: Tensor, classes: Tensor) -> float:
    """The probability that costs least in missed and false gestures. `logits` are calibrated."""
    probabilities, best = logits.softmax(dim=1)[:, :-1].max(dim=1)
    # A soft edge, so that the threshold keeps its distance from the examples on both sides.
    accepted = torch.sigmoid(3 * (probabilities.logit(1e-6) - THRESHOLD_LOG_ODDS[:, None]))
    costs = torch.where(best == classes, 1 - accepted, FALSE_COST * accepted).sum(dim=1)
    return float(
        THRESHOLD_LOG_ODDS[(costs + PRIOR_EXAMPLES * (THRESHOLD_LOG_ODDS / 2) ** 2).argmin()].sigmoid()
    )


COMPACT_BATCH = 64
PEAK_RATE = 4e-3
WEIGHT_DECAY = 0.05
WARM_UP_SHARE = 0.1
SMOOTHING = 0.03
# Points of the compact network's learning curves.
STAGES = 12

PAPER_BATCH = 16
PAPER_RATE = 0.01
PAPER_LEAST_RATE = 1e-5
PAPER_MOMENTUM = 0.8
PAPER_WEIGHT_DECAY = 0.001
# A plateau lasts this many epochs, and this many batches: the first hundred or so show no progress.
PLATEAU_EPOCHS = 3
PLATEAU_BATCHES = 150
# Large inputs go through the network in pieces of about this many points, whose maps fit the cache.
PIECE_POINTS = 40_000


@torch.no_grad()
def predict(network: nn.Module, data: Dataset) -> Tensor:
    network.eval()
    return torch.cat([network(piece.features, piece.durations_s) for piece in _pieces(data)])


def _pieces(data: Dataset) -> Iterator[Dataset]:
    size = 1 + PIECE_POINTS // data.features[0].numel()
    return (data[rows] for rows in torch.split(torch.arange(len(data)), size))


def train_compact(
    network: nn.Module, batches: Iterator[Dataset], validation: Dataset, steps: int, title: str
) -> list[Epoch]:
    optimiser = torch.optim.AdamW(network.parameters(), PEAK_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def scheduled(stage: Tensor) -> Iterator[Dataset]:
        for done in ((stage + 0.5) / steps).tolist():
            share = min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))
            optimiser.param_groups[0]["lr"] = PEAK_RATE * share
            yield next(batches)

    stages = progress(torch.arange(steps).chunk(STAGES), title)
    return [_epoch(network, optimiser, scheduled(stage), validation, SMOOTHING) for stage in stages]


def varied_batches(data: Dataset, rows: Tensor, weights: Tensor, augment: Augmenter) -> Iterator[Dataset]:
    """Endless batches of `rows`, each drawn as often as its weight says."""
    while True:
        for drawn in torch.multinomial(weights, 256 * COMPACT_BATCH, replacement=True).view(
            -1, COMPACT_BATCH
        ):
            yield augment(data[rows[drawn]])


def train_paper(network: nn.Module, training: Dataset, validation: Dataset, most_epochs: int) -> list[Epoch]:
    """Leaves the network as it was at its lowest validation error."""
    optimiser = torch.optim.SGD(
        network.parameters(), PAPER_RATE, PAPER_MOMENTUM, weight_decay=PAPER_WEIGHT_DECAY
    )
    patience = max(PLATEAU_EPOCHS, PLATEAU_BATCHES * PAPER_BATCH // len(training))
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.1, patience=patience, min_lr=PAPER_LEAST_RATE
    )
    epochs, best, kept = [], (-1.0, -math.inf), network.state_dict()
    for _ in progress(range(most_epochs), "Training"):
        batches = (training[rows] for rows in torch.split(torch.randperm(len(training)), PAPER_BATCH))
        epoch = _epoch(network, optimiser, batches, validation)
        epochs.append(epoch)
        if (merit := (epoch.validation_accuracy, -epoch.validation_loss)) > best:
            best, kept = merit, copy.deepcopy(network.state_dict())
        if epoch.validation_accuracy == 1:
            break
        schedule.step(epoch.validation_loss)
    network.load_state_dict(kept)
    return epochs


def _epoch(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    batches: Iterable[Dataset],
    validation: Dataset,
    smoothing: float = 0.0,
) -> Epoch:
    network.train()
    answers, truths = [], []
    for batch in batches:
        optimiser.zero_grad()
        # Batch normalisation, which only the compact network has, needs the whole batch.
        for piece in _pieces(batch) if isinstance(network, Paper) else [batch]:
            logits = network(piece.features, piece.durations_s)
            loss = cross_entropy(logits, piece.classes, label_smoothing=smoothing, reduction="sum")
            torch.autograd.backward(loss / len(batch))
            answers.append(logits.detach())
        optimiser.step()
        truths.append(batch.classes)
    return Epoch(
        optimiser.param_groups[0]["lr"],
        *_loss_and_accuracy(torch.cat(answers), torch.cat(truths)),
        *_loss_and_accuracy(predict(network, validation), validation.classes),
    )


def _loss_and_accuracy(logits: Tensor, classes: Tensor) -> tuple[float, float]:
    return float(cross_entropy(logits, classes)), int((logits.argmax(dim=1) == classes).sum()) / len(classes)
