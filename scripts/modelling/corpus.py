"""The scenes that a build learns from, made in shards so that it can resume."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from radard.files import write_atomically
from radard.progress import progress

from .echoes import OTHERS, TAKE_S, Take, render
from .scenes import Mixer, Scene

T = TypeVar("T")

# Takes of each kind, at an effort of 1.
TAKES = {
    "invented": 2200,
    "taps": 700,
    "hand": 350,
    "shapes": 1200,
    "bodies": 350,
    "things": 200,
    "bystanders": 400,
}
# So many people perform each family of invented gestures.
PERFORMERS = 2
SHARD_TAKES = 200
LEAST_TAKES = 8


@dataclass(frozen=True)
class Corpus:
    folder: Path
    seed: int
    effort: float

    def stage(self, name: str, make: Callable[[], T]) -> T:
        """What `make` gives, which is kept on disk once it is whole."""
        path = self.folder / f"{name}.pickle"
        if not path.exists():
            made = make()
            with write_atomically(path) as file:
                pickle.dump(made, file)
            return made
        kept: T = pickle.loads(path.read_bytes())
        return kept

    def scaled(self, count: int, least: int = LEAST_TAKES) -> int:
        return max(least, round(count * self.effort))

    def for_training(self, kinds: Iterable[str] = TAKES) -> list[list[Scene]]:
        """For each take, its scenes."""
        return [each for kind in kinds for each in self._scenes("training", kind, TAKES[kind], TAKE_S)]

    def held_out(self, kind: str, count: int, duration_s: float) -> list[list[Scene]]:
        """With other people and other invented gestures. A take's first scene has no company."""
        return self._scenes("held-out", kind, count, duration_s)

    def _scenes(self, use: str, kind: str, count: int, duration_s: float) -> list[list[Scene]]:
        def shard(numbers: range) -> list[list[Scene]]:
            found = []
            for number in progress(numbers, f"Simulating {kind}"):
                rng = np.random.default_rng([self._seed(use, kind, number), 1])
                if kind in OTHERS and use == "training":
                    take = self._others[kind][number]
                    found.append([self._mixer.scenes(take, rng, [True])[0] for _ in range(3)])
                else:
                    take = self._render(use, kind, number, duration_s)
                    found.append(
                        self._mixer.scenes(take, rng, [use == "training" and rng.random() < 0.3, True])
                    )
            return found

        numbers = range(self.scaled(count))
        return [
            scenes
            for own in (numbers[first:][:SHARD_TAKES] for first in numbers[::SHARD_TAKES])
            for scenes in self.stage(f"{use}-{kind}-{own[0]}-{own[-1]}-{duration_s:g}s", partial(shard, own))
        ]

    def _seed(self, use: str, kind: str, number: int) -> int:
        return (
            (2 * self.seed + (use != "training")) * len(TAKES) + list(TAKES).index(kind)
        ) * 100_000 + number

    def _render(self, use: str, kind: str, number: int, duration_s: float) -> Take:
        family = self._seed(use, kind, number // PERFORMERS)
        return render(kind, self._seed(use, kind, number), family, duration_s)

    @cached_property
    def _others(self) -> dict[str, list[Take]]:
        def takes(kind: str) -> list[Take]:
            numbers = progress(range(self.scaled(TAKES[kind])), f"Simulating {kind}")
            return [self._render("training", kind, number, TAKE_S) for number in numbers]

        return self.stage("others", lambda: {kind: takes(kind) for kind in OTHERS})

    @cached_property
    def _mixer(self) -> Mixer:
        return Mixer([take for takes in self._others.values() for take in takes])
