"""Trains the networks that judge a motion: the encoder, and from it each shipped model's."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from radard.learning.training.cnn.augment import Augmenter
from radard.learning.training.cnn.dataset import Dataset
from radard.recognition.classify.features import SHIPPED_GRID as GRID
from radard.recognition.motion.motion import AFTER, BEFORE
from radard.recognition.motion.network import WAVELENGTHS_M
from radard.simulator import VOCABULARIES
from radard.simulator.motions.invented import repeats

from .descent import descend
from .echoes import CLASSES, FIRST_INVENTED, IDLING, INVENTED, KINDS, LINK
from .examples import ROOM, Examples, Fit

# The length, stride and maps of each convolution along time. One with a stride of 1 adds to its input.
CONVOLUTIONS = ((4, 2, 112), (3, 1, 112), (4, 2, 128), (3, 1, 128), (4, 2, 160))
FIRST_MAPS, CONTEXT, HIDDEN, EMBEDDING = 80, 80, 224, 64
CURVES = 3
BATCH = 320
VARIETY = 0.55
# Cosines times this are the logits of the classes.
SHARPNESS = 14.0
IGNORED = -100
# An invented gesture whose centre lies this near a shipped one's might as well be that.
ALIKE = 0.25


@dataclass(frozen=True)
class Schedule:
    """How one vocabulary's network is trained."""

    steps: int
    rate: float = 1.2e-3
    variety: float = VARIETY
    smoothing: float = 0.0
    # What a false event in a room costs beside a miss, at a short wave and at a long one.
    room_costs: tuple[float, float] = (2.0, 4.0)


class Trunk(nn.Module):
    """Convolutions along time, with speeds as channels, written as plain layers for the optimiser's sake."""

    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Linear(len(BEFORE + AFTER) * GRID.speeds + CURVES + 3, CONTEXT)
        self.first = nn.Linear(3 * (2 * GRID.speeds + 3 * CURVES + 1), FIRST_MAPS)
        self.condition = nn.Linear(CONTEXT, FIRST_MAPS)
        widths = [FIRST_MAPS, *(maps for *_, maps in CONVOLUTIONS)]
        self.convolutions = nn.ModuleList(
            nn.Linear(length * before, maps)
            for (length, _, maps), before in zip(CONVOLUTIONS, widths, strict=False)
        )
        self.gather = nn.Linear(GRID.times // 8 * widths[-1] + CONTEXT, HIDDEN)
        self.mix = nn.Linear(HIDDEN, HIDDEN)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=layer.in_features**-0.5)
                nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor, durations_s: Tensor, wavelengths_m: Tensor) -> Tensor:
        picture, curves = features[:, : GRID.times].split((GRID.speeds, CURVES), dim=2)
        around = features[:, GRID.times :, : GRID.speeds]
        peak = picture.amax(dim=(1, 2), keepdim=True).clamp(min=2.0)
        size = (curves * curves).mean(dim=1, keepdim=True).sqrt() + 0.02
        scale = 4 / (peak + 2)
        numbers = [
            durations_s.log(),
            (wavelengths_m.clamp(*WAVELENGTHS_M) / 0.016).log(),
            peak.flatten() / 2 - 3,
        ]
        facts = torch.cat((torch.stack(numbers, dim=1), (size[:, 0] * 8).log()), dim=1)
        context = self.context(torch.cat(((around * scale).flatten(1), 2 * facts), dim=1)).relu()
        moments = torch.linspace(-1.5, 1.5, GRID.times)[None, :, None] + 0 * peak
        # Over the noise, which a faint echo needs; and under the peak, where other people stand out less.
        views = picture * scale, (picture - (peak - 4.5).clamp(min=1.0)).relu() / 1.5
        shapes = curves / size, (curves / size).cumsum(dim=1) / 6, 3 * curves
        maps = self.first(_taps(torch.cat((*views, *shapes, moments), dim=2), 3, 1))
        maps = (maps + self.condition(context)[:, None]).relu()
        for (length, stride, _), layer in zip(CONVOLUTIONS, self.convolutions, strict=True):
            found = layer(_taps(maps, length, stride)).relu()
            maps = found + maps if stride == 1 else found
        hidden = self.gather(torch.cat((maps.flatten(1), context), dim=1)).relu()
        return functional.layer_norm(hidden + self.mix(hidden).relu(), (HIDDEN,))


def _taps(maps: Tensor, length: int, stride: int) -> Tensor:
    """Each output's stretch of input, side by side."""
    count, width = int(maps.shape[1]) // stride, int(maps.shape[2])
    groups = functional.pad(maps, (0, 0, 1, 1)).reshape(-1, (count * stride + 2) // stride, stride * width)
    return torch.cat([groups[:, first : first + count] for first in range(length // stride)], dim=2)


class Encoder(nn.Module):
    """Gives what `radard.recognition.classify.embedding.encode` describes."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.head = Trunk(), nn.Linear(HIDDEN, EMBEDDING + 1)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.read(self.trunk(*inputs))

    def read(self, hidden: Tensor) -> Tensor:
        point, wholeness = self.head(hidden).split(EMBEDDING, dim=1)
        return torch.cat((functional.normalize(point, dim=1), wholeness), dim=1)


class Classifier(nn.Module):
    def __init__(self, trunk: Trunk, head: nn.Linear) -> None:
        super().__init__()
        self.trunk, self.head = trunk, head

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(self.trunk(*inputs))


class Family(nn.Module):
    """All that is trained together. Each task teaches the trunk something for the others."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.centres = nn.Linear(EMBEDDING, len(CLASSES) + INVENTED, bias=False)
        self.heads = nn.ModuleDict(
            {name: nn.Linear(HIDDEN, len(each.labels) + 1) for name, each in VOCABULARIES.items()}
        )


class Batches:
    def __init__(self, examples: Examples, variety: float = VARIETY) -> None:
        self._features, self.facts = torch.from_numpy(examples.features), examples.facts
        self._augment, self.rng = Augmenter(GRID, variety), np.random.default_rng(torch.initial_seed())

    def inputs(self, rows: np.ndarray, mirrored: np.ndarray | None = None, vary: bool = True) -> list[Tensor]:
        """`mirrored` says in which of them toward and away change places."""
        features = self._features[torch.from_numpy(rows)].float()
        if mirrored is not None:
            picture, curves = features[mirrored].split((GRID.speeds, CURVES), dim=2)
            features[mirrored] = torch.cat((picture.flip(2), curves * torch.tensor([-1, -1, 1])), dim=2)
        durations_s, wavelengths_m = (
            torch.tensor(self.facts[key][rows]) for key in ("duration_s", "wavelength_m")
        )
        if vary:
            varied = self._augment(Dataset(features[:, : GRID.times], durations_s, durations_s))
            features[:, : GRID.times], durations_s = varied.features, varied.durations_s
        return [features, durations_s, wavelengths_m]

    @torch.no_grad()
    def answers(self, network: nn.Module, rows: np.ndarray) -> Tensor:
        return torch.cat(
            [network(*self.inputs(part, vary=False)) for part in np.array_split(rows, 1 + len(rows) // 512)]
        )

    def sampler(self, weights: np.ndarray) -> Callable[[int], np.ndarray]:
        edges = np.cumsum(weights / weights.sum())
        return lambda count: np.minimum(edges.searchsorted(self.rng.random(count)), len(edges) - 1)


def vocabulary_targets(name: str, facts: np.ndarray, unlike: np.ndarray | None = None) -> np.ndarray:
    """An index into the sorted labels, one past them for no gesture, or IGNORED.

    `unlike` says which other classes of the bank are surely none of this vocabulary's gestures.
    """
    vocabulary = VOCABULARIES[name]
    labels = sorted(vocabulary.labels)
    by_class = (
        np.full(len(CLASSES) + INVENTED, IGNORED)
        if unlike is None
        else np.where(unlike, len(labels), IGNORED)
    )
    for variant, each in vocabulary.variants.items():
        by_class[CLASSES.index((name, variant))] = labels.index(each.label)
    what, fit = facts["what"], facts["fit"]
    targets = np.where(what < 0, len(labels), by_class[np.maximum(what, 0)])
    own = (what >= 0) & (targets >= 0) & (targets < len(labels))
    targets[(what >= 0) & (fit != Fit.WHOLE)] = IGNORED
    # The first tap of two is a tap, and any part of a wiggle is one.
    part = (fit == Fit.OTHER_PART) | ((fit == Fit.BEGINNING) & (name != "taps"))
    targets[own & part & (what != CLASSES.index(("taps", "wiggle")))] = len(labels)
    # These belong to other gestures' scenes, and are gestures of this vocabulary in all but name.
    foreign = (facts["kind"] == list(KINDS).index("invented")) & (what == LINK)
    targets[foreign | (facts["receivers"] != vocabulary.format.receivers) | (facts["quadrature"] == 0)] = (
        IGNORED
    )
    return targets


def train_family(family: Family, examples: Examples, steps: int, mining: bool = False) -> None:
    """With `mining`, it goes on gently from what it knows, and meets mostly the rooms that still fool it."""
    batches, facts = Batches(examples), examples.facts
    what, fit = facts["what"].astype(int), facts["fit"]
    whole = (what >= 0) & (fit == Fit.WHOLE)
    classes = np.where(whole, what, IGNORED)
    wholeness = np.where(whole, 1.0, np.where((what == ROOM) | (fit == Fit.OTHER_PART), 0.0, np.nan))
    # The user's idle hand is near, but nobody would teach most of what it does.
    wholeness[(what == IDLING) | (what == LINK)] = 0.5
    targets = {name: vocabulary_targets(name, facts) for name in VOCABULARIES}
    weights = np.where(whole, np.where(what >= FIRST_INVENTED, 1.5, 0.7), 1.0)
    if mining:
        rooms = np.flatnonzero(what == ROOM)
        weights[rooms] = 0.25 + 5 * batches.answers(family.encoder, rooms)[:, -1].sigmoid().numpy()
    draw = batches.sampler(weights)

    def loss() -> Tensor:
        rows = draw(BATCH)
        invented = what[rows] >= FIRST_INVENTED
        mirrored = (invented | (what[rows] == ROOM)) & (batches.rng.random(BATCH) < 0.5)
        hidden = family.encoder.trunk(*batches.inputs(rows, mirrored))
        point, odds = family.encoder.read(hidden).split(EMBEDDING, dim=1)
        twins = FIRST_INVENTED + (classes[rows] - FIRST_INVENTED + INVENTED) % (2 * INVENTED)
        wanted = torch.from_numpy(np.where(mirrored & whole[rows], twins, classes[rows]))
        cosines = point[wanted >= 0] @ functional.normalize(family.centres.weight, dim=1).T
        # A vocabulary's gestures are a hundred times as common here as an invented one, but not in use.
        priors = 2.5 * (torch.arange(cosines.shape[1]) < FIRST_INVENTED)
        total = 0.5 * functional.cross_entropy(SHARPNESS * cosines + priors, wanted[wanted >= 0])
        known = torch.from_numpy(wholeness[rows]).float()
        total += 1.5 * functional.binary_cross_entropy_with_logits(odds[known >= 0, 0], known[known >= 0])
        for name, head in family.heads.items():
            labels = torch.from_numpy(targets[name][rows])
            total += functional.cross_entropy(head(hidden), labels, reduction="sum") * (2.5 / BATCH)
        return total

    outputs = [family.encoder.head, family.centres, family.heads]
    descend(family, loss, steps, "Training the encoder", outputs, 1.2e-3 if mining else 4e-3)


def specialise(family: Family, name: str, examples: Examples, schedule: Schedule) -> Classifier:
    """A copy of the trunk goes on learning one vocabulary, mostly from the motions that it gets wrong."""
    network = copy.deepcopy(Classifier(family.encoder.trunk, family.heads[name]))
    batches, facts = Batches(examples, schedule.variety), examples.facts
    none = len(VOCABULARIES[name].labels)
    centres = functional.normalize(family.centres.weight.detach(), dim=1)
    own = [number for number, (vocabulary, _) in enumerate(CLASSES) if vocabulary == name]
    unlike = ((centres @ centres[own].T).amax(dim=1) < ALIKE).numpy()
    unlike[FIRST_INVENTED:] &= ~np.tile([repeats(number) for number in range(INVENTED)], 2)
    targets = vocabulary_targets(name, facts, unlike)
    rows = np.flatnonzero(targets >= 0)
    doubts = 1 - batches.answers(network, rows).softmax(dim=1)[np.arange(len(rows)), targets[rows]].numpy()
    # Drawing a motion less often and weighting it more leaves the odds as they were.
    chances = np.zeros(len(targets))
    chances[rows] = np.where(targets[rows] == none, 0.06, 0.5) + np.minimum(1, 4 * doubts**0.5)
    # Another gesture is far rarer in a room than in the bank. A long wave sees more of the room.
    in_room = np.interp(facts["wavelength_m"], (0.008, 0.045), schedule.room_costs)
    costs = np.where(
        (facts["what"] >= 0) & (targets == none), 0.15, np.where(facts["what"] == ROOM, in_room, 1)
    )
    # Most motions that are no gesture were kept at their first look alone.
    costs *= np.where((targets == none) & (examples.features[:, -1, 0] >= 0), 2.0, 1.0)
    draw = batches.sampler(chances * costs)

    def loss() -> Tensor:
        some = draw(BATCH)
        logits = network(
            *batches.inputs(some, (facts["what"][some] == ROOM) & (batches.rng.random(BATCH) < 0.5))
        )
        losses = functional.cross_entropy(
            logits, torch.from_numpy(targets[some]), reduction="none", label_smoothing=schedule.smoothing
        )
        return (losses / torch.from_numpy(np.maximum(chances[some], 0.25))).mean()

    descend(network, loss, schedule.steps, f"Training {name}", [network.head], schedule.rate)
    return network
