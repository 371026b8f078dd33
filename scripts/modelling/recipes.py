"""What each shipped model is trained on, and how."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from radard.simulator import VOCABULARIES, Scene
from radard.simulator.actor import log_uniform
from radard.stream import SPEED_OF_LIGHT_MPS

# Lower seeds are left to tests and figures, whose people and placements are therefore new to a model.
FIRST_SEED = 1_000_000
GESTURES_PER_PERSON = 10


@dataclass(frozen=True)
class Recipe:
    name: str
    people: int
    carriers_hz: tuple[float, float]
    # The fastest motion that the sample rate can show.
    top_speeds_mps: tuple[float, float]
    # The share of acts that are no gesture.
    distractions: float
    steps: int
    width: int
    variety: float
    # The least that training may choose: it learns these from gestures alone, and other motion rests too.
    pause_s: float
    hold_s: float
    # The probability from which a gesture is accepted. Validation cannot say how often a room stirs.
    threshold: float
    # No gesture is briefer, so an idle daemon may sleep this long.
    shortest_s: float

    def scenes(self) -> Iterator[Scene]:
        vocabulary = VOCABULARIES[self.name]
        for seed in range(FIRST_SEED, FIRST_SEED + self.people):
            rng = np.random.default_rng(seed)
            carrier_hz = log_uniform(rng, *self.carriers_hz)
            rate_hz = 4 * log_uniform(rng, *self.top_speeds_mps) * carrier_hz / SPEED_OF_LIGHT_MPS
            yield Scene(
                self.name,
                replace(vocabulary.format, carrier_hz=carrier_hz, sample_rate_hz=50 * np.ceil(rate_hz / 50)),
                seed,
                gestures=vocabulary.labels,
                distractions=self.distractions,
                harshness=rng.random(),
            )


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "taps",
            people=800,
            carriers_hz=(22e9, 80e9),
            top_speeds_mps=(1.2, 4.5),
            distractions=0.65,
            steps=10_000,
            width=64,
            variety=0.8,
            pause_s=0.26,
            hold_s=0.12,
            threshold=0.7,
            shortest_s=0.32,
        ),
        Recipe(
            "hand",
            people=1800,
            carriers_hz=(12e9, 40e9),
            top_speeds_mps=(3.0, 5.0),
            distractions=0.5,
            steps=20_000,
            width=80,
            variety=0.7,
            pause_s=0.26,
            hold_s=0.18,
            threshold=0.9,
            shortest_s=0.1,
        ),
        Recipe(
            "shapes",
            people=2000,
            carriers_hz=(5.7e9, 5.9e9),
            top_speeds_mps=(5.0, 8.0),
            distractions=0.54,
            steps=30_000,
            width=80,
            variety=0.7,
            pause_s=0.5,
            hold_s=0.26,
            threshold=0.85,
            shortest_s=0.5,
        ),
    )
}
