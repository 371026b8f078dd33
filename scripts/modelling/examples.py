"""Examples as the daemon meets them: the motions that the finder offers, and what each was."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from radard.recognition.classify.features import SHIPPED_GRID, features
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.motion.finder import Finder, FinderRules
from radard.recognition.motion.motion import AFTER_FRAMES

from .echoes import KINDS, LINK
from .scenes import Act, Scene

# Lower than a model's own, for more near misses.
RULES = FinderRules(least_probability=0.12, least_start_probability=0.12)
# What was found where the user did nothing.
ROOM = -3
LINKS_KEPT, IDLING_KEPT = 0.25, 0.55
FACTS = np.dtype(
    [
        *((name, np.int16) for name in ("kind", "what", "fit", "receivers", "quadrature")),
        *((name, np.float32) for name in ("duration_s", "wavelength_m", "snr_db_hz", "probability")),
    ]
)


class Fit(IntEnum):
    """How a motion lies on the act that it overlaps most."""

    WHOLE = 0
    BEGINNING = 1
    # Its end alone, or the act run together with something else.
    OTHER_PART = 2
    # Nearly whole, or too faint: neither to ask for nor to forbid.
    DOUBTFUL = 3


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    facts: np.ndarray


def collect(scenes: Iterable[Scene], network: bytes, rng: np.random.Generator) -> Examples:
    found = [each for scene in scenes for each in _examples(scene, network, rng)]
    return Examples(np.stack([seen for seen, _ in found]), np.array([facts for _, facts in found], FACTS))


def _examples(scene: Scene, network: bytes, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, tuple]]:
    frames, finder = FrontEnd(scene.format).feed(scene.samples), Finder(network, RULES)
    pause_frames = 25 if scene.kind == "shapes" else rng.integers(13, 26)
    burst, looks, since, next_since, late = None, 0, 0, 0, False
    for step in finder.feed(frames):
        if step.burst is None:
            continue
        if step.burst is not burst:
            burst, looks, since, late = step.burst, 0, next_since, rng.random() < 0.3
        # A classifier sees a motion as the hand comes to rest, and again if it was in doubt.
        if looks == 2 or (looks and step.frame - burst.stop < AFTER_FRAMES - 2):
            continue
        looks += 1
        for span in finder.spans(pause_frames, since):
            what, fit, snr_db_hz = _truth(scene, frames.times_s[span[0][0]], frames.times_s[span[-1][1] - 1])
            if what >= 0 and fit == Fit.WHOLE:
                next_since = burst.stop if rng.random() < 0.8 else since
            elif (
                fit == Fit.DOUBTFUL
                or looks != 1 + late
                or rng.random() > (LINKS_KEPT if what == LINK else 1 if what == ROOM else IDLING_KEPT)
            ):
                continue
            seen, duration_s = features(finder.motion(span, step.frame), SHIPPED_GRID)
            stream, kind = scene.format, list(KINDS).index(scene.kind)
            numbers = duration_s, stream.wavelength_m, snr_db_hz, burst.probability
            yield seen.astype(np.float16), (kind, what, fit, stream.receivers, stream.quadrature, *numbers)


def _truth(scene: Scene, start_s: float, end_s: float) -> tuple[int, Fit, float]:
    def overlap_s(act: Act) -> float:
        return min(act.end_s, end_s) - max(act.start_s, start_s)

    touched = [act for act in scene.acts if overlap_s(act) > (-0.05 if act.what >= 0 else 0.05)]
    if not touched:
        return ROOM, Fit.WHOLE, 0.0
    act = max(touched, key=lambda act: (act.what >= 0, overlap_s(act)))
    length_s = act.end_s - act.start_s
    early = abs(start_s - act.start_s) / max(0.14, 0.17 * length_s)
    late = abs(end_s - act.end_s) / max(0.12, 0.13 * length_s)
    if act.what < 0 or (act.clear and max(early, late) <= 1):
        return act.what, Fit.WHOLE, act.snr_db_hz
    if not act.clear or max(early, late) <= 2:
        return act.what, Fit.DOUBTFUL, act.snr_db_hz
    return act.what, Fit.BEGINNING if early <= 2 and end_s < act.end_s else Fit.OTHER_PART, act.snr_db_hz
