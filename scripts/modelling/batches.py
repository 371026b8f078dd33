"""Training batches: pairs of performances of one gesture, and stretches of anything, laid end to end."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from radard.recognition.encoder import ACROSS, GESTURE, RESTS, TURN, inputs
from radard.recognition.front_end.log_snr import ROWS, row_speeds_mps
from radard.simulator.actor import log_uniform
from radard.simulator.motions.invented import SIBLINGS, repeats

from .echoes import CLASSES, NO_CLASS
from .scenes import Scene

# In a batch, the takes of each kind that give pairs, and the stretches from anywhere in a scene of each kind.
PAIRED_TAKES = {"invented": 6, "taps": 2, "hand": 1, "shapes": 3}
STRETCHES = {"taps": 2, "hand": 1, "shapes": 5, "bodies": 4, "things": 2, "bystanders": 6}
STRETCH_STEPS = 130
PAIRS_PER_TAKE = 3
ANCHORS_PER_PERFORMANCE = 7
# Two performances may be out of line by this many steps.
SLIPS = np.arange(-1, 2)
TWIN_SHARE = 0.2
UNLABELLED = -100

T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    inputs: np.ndarray
    # For each step: the encoder's classes, the steps of its gesture, and its class and progress.
    states: np.ndarray
    rests: np.ndarray
    lengths: np.ndarray
    classes: np.ndarray
    progress: np.ndarray
    # The same for all steps from one take.
    takes: np.ndarray
    # Steps in a gesture, the steps of another performance that may match each, and whether they do in detail.
    anchors: np.ndarray
    partners: np.ndarray
    detailed: np.ndarray


class Batches:
    def __init__(self, takes: Sequence[Sequence[Scene]], rng: np.random.Generator) -> None:
        self._rng, self._takes = rng, defaultdict[str, list[Sequence[Scene]]](list)
        self._performances = defaultdict[int, list[tuple[Scene, int]]](list)
        for scenes in takes:
            self._takes[scenes[0].kind].append(scenes)
            for what, performance in _performances(scenes):
                self._performances[what].append(performance)

    def draw(self) -> Batch:
        rng, anchors, partners, detailed, at = self._rng, [], [], [], 0
        crops: list[list[np.ndarray]] = []
        takes: list[int] = []
        for kind, count in PAIRED_TAKES.items():
            for _ in range(count):
                own, take = _performances(self._pick(self._takes[kind])), len(crops)
                faster, mirrored = log_uniform(rng, 0.8, 1.25), kind == "invented" and rng.random() < 0.5
                for what, first in (own[n] for n in rng.permutation(len(own))[:PAIRS_PER_TAKE]):
                    # The same performance in other noise and company shows what the hand alone did.
                    twin = rng.random() < TWIN_SHARE
                    fellows = [e for other, e in own if other == what and (e[1] == first[1]) == twin]
                    fellows = [each for each in fellows if not twin or each[0] is not first[0]]
                    same_take = bool(fellows) and (
                        twin or rng.random() < (0.7 if kind == "invented" else 0.3)
                    )
                    pair, rows = (first, self._pick(fellows if same_take else self._performances[what])), []
                    takes += [take, take if same_take else len(crops) + 1]
                    for scene, number in pair:
                        start, stop, *_ = scene.gestures[number]
                        begin = max(0, start - rng.integers(8, 60))
                        crops.append(self._crop(scene, begin, stop + RESTS + 4, faster, mirrored))
                        rows.append((np.arange(start, stop) - begin + at, scene.progress[start:stop]))
                        at += len(crops[-1][0])
                    for (steps, progress), (others, theirs) in (rows, rows[::-1]):
                        chosen = rng.integers(len(steps), size=ANCHORS_PER_PERFORMANCE)
                        near = theirs.searchsorted(progress[chosen])[:, None] + SLIPS * (
                            1 + len(others) // 50
                        )
                        anchors.append(steps[chosen])
                        partners.append(others[near.clip(0, len(others) - 1)])
                        detailed.append(np.full(len(chosen), same_take and (twin or regular(what))))
        for kind, count in STRETCHES.items():
            for _ in range(count):
                scene = self._pick(self._pick(self._takes[kind]))
                begin = int(rng.integers(len(scene.observed) - STRETCH_STEPS))
                takes.append(len(crops))
                crops.append(
                    self._crop(scene, begin, begin + STRETCH_STEPS, log_uniform(rng, 0.8, 1.25), False)
                )
        observed, *labels = (np.concatenate(column) for column in zip(*crops, strict=True))
        labels.append(np.repeat(takes, [len(crop[0]) for crop in crops]))
        return Batch(inputs(observed)[0], *labels, *map(np.concatenate, (anchors, partners, detailed)))

    def _pick(self, items: Sequence[T]) -> T:
        return items[int(self._rng.integers(len(items)))]

    def _crop(self, scene: Scene, begin: int, end: int, faster: float, mirrored: bool) -> list[np.ndarray]:
        observed = self._varied(scene.observed[begin:end].astype(np.float32), faster, mirrored)
        states = scene.moving[begin:end].astype(int)
        rests, classes = np.full(len(states), RESTS), np.full(len(states), NO_CLASS)
        lengths = np.zeros(len(states), np.float32)
        near = (scene.gestures["stop"] + RESTS > begin) & (scene.gestures["start"] < end)
        for start, stop, what, clear in scene.gestures[near].tolist():
            during = slice(max(0, start - begin), max(0, stop - begin))
            after = slice(max(0, stop - 1 - begin), stop - 1 + RESTS - begin)
            classes[during] = what
            if clear and start >= begin:
                states[during], rests[after] = GESTURE, np.arange(len(rests[after]))
                lengths[during], lengths[after] = np.arange(len(lengths[during])) + 1, stop - start
            else:
                states[during] = rests[after] = UNLABELLED
        return [observed, states, rests, lengths, classes, scene.progress[begin:end].astype(np.float32)]

    def _varied(self, observed: np.ndarray, faster: float, mirrored: bool) -> np.ndarray:
        """As another hand or sensor would give it: other speeds, a wider echo, another response."""
        rng, rows = self._rng, np.arange(ROWS)
        speeds_mps = row_speeds_mps() / (faster * log_uniform(rng, 0.93, 1.07)) * (-1 if mirrored else 1)
        sources = np.interp(speeds_mps, row_speeds_mps(), rows)
        log_snr = observed[:, :TURN].reshape(-1, ROWS)
        log_snr = log_snr @ np.maximum(1 - np.abs(rows[:, None] - sources), 0).astype(np.float32)
        if rng.random() < 0.3:
            skirts = np.exp(-np.abs(rows[:, None] - rows) / rng.uniform(0.5, 2.5)) * log_uniform(
                rng, 1e-3, 0.1
            )
            log_snr = np.log(
                np.exp(log_snr) + np.exp(log_snr).clip(1) @ skirts.astype(np.float32) - 0.9 * skirts.sum(0)
            )
        ripple = np.interp(rows, np.linspace(0, ROWS, 7), rng.normal(0, 0.4, 7)).astype(np.float32)
        log_snr += (log_snr / 3).clip(0, 1) * (ripple + log_snr * rng.uniform(-0.12, 0.08))
        observed[:, :TURN] = log_snr.reshape(len(observed), -1)
        observed[:, [TURN, ACROSS]] *= faster**0.5 * (-1 if mirrored else 1)
        return observed


def _performances(scenes: Sequence[Scene]) -> list[tuple[int, tuple[Scene, int]]]:
    return [
        (what, (scene, number))
        for scene in scenes
        for number, (*_, what, clear) in enumerate(scene.gestures.tolist())
        if clear
    ]


def regular(what: int) -> bool:
    """Whether one person makes the same strokes each time."""
    if what < len(CLASSES):
        return CLASSES[what][0] != "shapes" and CLASSES[what][1] != "wiggle"
    return (what - len(CLASSES)) % SIBLINGS > 0 or not repeats(what - len(CLASSES))
