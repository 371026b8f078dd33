"""Simulated lessons and their use, which give the score its examples of right and wrong matches."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radard.learning.training.templates import LEAST_SIMILARITY, make_templates
from radard.progress import progress
from radard.recognition.encoder import HALF_WIDTH, STEP_S, Encoder, Steps
from radard.recognition.matching import FULL_LOOK, LAST_LOOK, Match, Matcher
from radard.recognition.score import INPUTS, describe_end, describe_match, echo_levels
from radard.recognition.sections import trim
from radard.recognition.spotter import OVERLAP_S
from radard.recognition.templates import Template
from radard.simulator import VOCABULARIES

from .batches import regular
from .corpus import PERFORMERS
from .echoes import CLASSES, OTHERS
from .scenes import Scene

# Held-out takes of each kind, at an effort of 1.
TAKES = {
    "invented": 260,
    "taps": 110,
    "hand": 50,
    "shapes": 70,
    "bodies": 70,
    "things": 50,
    "bystanders": 280,
}
TAKE_S = 120.0
SHOTS = (1, 2, 3, 3, 4, 5, 5, 5, 5, 5, 5)
ROOMS_PER_LESSON = 3
OVERLAP_STEPS = round(OVERLAP_S / STEP_S)
LEAST_LESSON_NEPERS = 2.3
# Of each shipped variant: the examples, and the templates that they become.
SHIPPED_EXAMPLES = 400
SHIPPED_TEMPLATES = {"taps": 5, "hand": 2, "shapes": 14}
IRREGULAR_DETAIL = 0.3
# A match is right, takes all or part of another gesture for its own, or lies where there is no gesture.
RIGHT, WRONG, STRAY, DOUBTFUL = range(4)


@dataclass(frozen=True)
class Run:
    """One model in one scene, with a row for each look at a match."""

    model: str
    kind: str
    band: int
    hours: float
    # How many gestures it should have found.
    gestures: int
    inputs: np.ndarray
    truths: np.ndarray
    labels: np.ndarray
    # The same for all looks at one motion.
    motions: np.ndarray


def encode(scene: Scene, encoder: bytes) -> Steps:
    return Encoder(encoder).feed(
        scene.observed.astype(np.float32), np.arange(len(scene.observed), dtype=np.float64) * STEP_S
    )


def shipped_templates(name: str, takes: Sequence[Sequence[Scene]], encoder: bytes) -> list[Template]:
    """From many people and sensors, so they know no level."""
    rng, examples = np.random.default_rng(0), defaultdict[int, list[Steps]](list)
    for scene in (scenes[0] for scenes in takes if scenes[0].kind == name and scenes[0].stream.quadrature):
        if wanted := [g for g in scene.gestures.tolist() if g[3] and len(examples[g[2]]) < SHIPPED_EXAMPLES]:
            steps = encode(scene, encoder)
            for start, stop, what, _ in wanted:
                if echo_levels(steps[start:stop])[0] > LEAST_LESSON_NEPERS + 1:
                    examples[what].append(_example(scene, steps, start, stop, rng).copy())
    return [
        replace(
            template if regular(what) else _by_context(template), snr_nepers=math.nan, level_nepers=math.nan
        )
        for what, steps_of in sorted(examples.items())
        for template in make_templates(_label(what), steps_of, SHIPPED_TEMPLATES[name])
    ]


def _by_context(template: Template) -> Template:
    """For a gesture whose strokes differ each time, and so say little in detail."""
    weights = np.array([IRREGULAR_DETAIL, 2 - IRREGULAR_DETAIL], np.float32)
    expected = template.expected * weights
    costs = (template.costs - LEAST_SIMILARITY) * expected.sum(axis=1) / template.expected.sum(axis=1)
    embeddings = template.embeddings * weights.repeat(HALF_WIDTH)
    return replace(template, embeddings=embeddings, expected=expected, costs=costs + LEAST_SIMILARITY)


class Episodes:
    def __init__(self, takes: Mapping[str, Sequence[Sequence[Scene]]], encoder: bytes, seed: int) -> None:
        self._takes, self._encoder, self._rng = takes, encoder, np.random.default_rng([seed, 7])
        rooms = (scene for kind in OTHERS for scenes in takes[kind] for scene in scenes)
        self._rooms = [(scene, encode(scene, encoder)) for scene in progress(list(rooms), "Encoding rooms")]

    def shipped(self, name: str, templates: Sequence[Template]) -> Iterator[Run]:
        """On its own gestures, on other gestures, and in every room that its sensors could meet."""
        receivers = VOCABULARIES[name].format.receivers
        strangers = [scenes[1] for scenes in self._takes["invented"][::4] if name != "shapes"]
        hands = [*(scene for scenes in self._takes[name] for scene in scenes), *strangers]
        for scene, steps in progress([*((each, None) for each in hands), *self._rooms], f"Trying {name}"):
            if scene.stream.receivers == receivers and scene.stream.quadrature:
                yield _run(name, templates, scene, steps or encode(scene, self._encoder), ())

    def taught(self) -> Iterator[Run]:
        for kind in ("invented", *VOCABULARIES):
            takes = self._takes[kind]
            for number, scenes in enumerate(progress(takes, f"Teaching {kind}")):
                fellow = takes[min(number - number % PERFORMERS + (number + 1) % PERFORMERS, len(takes) - 1)]
                yield from self._lesson(scenes, fellow)

    def _lesson(self, scenes: Sequence[Scene], fellow: Sequence[Scene]) -> Iterator[Run]:
        rng, steps = self._rng, [encode(scene, self._encoder) for scene in scenes]
        day, shots, used = int(rng.random() < 0.3), int(rng.choice(SHOTS)), []
        sources = [(scenes[day], steps[day])]
        # Another person's examples stand for a hand that has changed since the lesson.
        if rng.random() < 0.15 and (fellow[0].band, fellow[0].stream.quadrature) == (
            scenes[0].band,
            scenes[0].stream.quadrature,
        ):
            sources, shots = [(fellow[0], encode(fellow[0], self._encoder))], 12
        templates, classes = [], np.unique(scenes[day].gestures["what"]).tolist()
        for label in dict.fromkeys(_label(what) for what in classes):
            scene, seen = sources[0]
            own = [row for row in scene.gestures.tolist() if _label(row[2]) == label and row[3]][:shots]
            if own and rng.random() < 0.8:
                templates += make_templates(
                    label, [_example(scene, seen, row[0], row[1], rng) for row in own]
                )
                used += [row[0] for row in own if scene is scenes[day]]
        # Teaching refuses a fainter lesson.
        if not templates or min(each.snr_nepers for each in templates) < LEAST_LESSON_NEPERS:
            return
        noise = float(np.median(steps[day].levels[:, 1]))
        loudest = max(each.snr_nepers for each in templates) + rng.choice([0.5, 3], p=[0.85, 0.15])
        for scene, seen in zip(scenes, steps, strict=True):
            # The hand is never held at quite the same distance, and the gain may have been changed.
            nearer, gain = (
                rng.normal(0, rng.choice([0.5, 1.5], p=[0.8, 0.2])),
                rng.normal(0, 2) * (rng.random() < 0.15),
            )
            level = noise + gain - nearer
            moved = [
                replace(t, snr_nepers=t.snr_nepers - nearer, level_nepers=t.snr_nepers + level)
                for t in templates
            ]
            yield _run("taught", moved, scene, seen, used)
        rooms = [
            (scene, seen)
            for scene, seen in self._rooms
            if (scene.band, scene.stream.quadrature) == (scenes[0].band, scenes[0].stream.quadrature)
            and np.quantile(seen.levels[::10, 0], 0.85) < loudest
        ]
        for scene, seen in (rooms[n] for n in rng.permutation(len(rooms))[:ROOMS_PER_LESSON]):
            noise = float(np.median(seen.levels[:, 1]))
            yield _run(
                "taught", [replace(t, level_nepers=t.snr_nepers + noise) for t in templates], scene, seen, ()
            )


def _label(what: int) -> str:
    return (
        VOCABULARIES[CLASSES[what][0]].variants[CLASSES[what][1]].label if what < len(CLASSES) else str(what)
    )


def _example(scene: Scene, steps: Steps, start: int, stop: int, rng: np.random.Generator) -> Steps:
    """As from a loose annotation."""
    before, after = rng.integers(0, 5, 2).tolist()
    return steps[trim(slice(max(0, start - before), stop + after), scene.activity, steps)]


def _run(model: str, templates: Sequence[Template], scene: Scene, steps: Steps, used: Sequence[int]) -> Run:
    """`used` are the starts of the gestures that the templates were made from."""
    known = {each.label for each in templates}
    gestures = [
        (start, stop, _label(what), clear and start not in used)
        for start, stop, what, clear in scene.gestures.tolist()
    ]
    rows, truths, labels, motions = [], [], [], []
    last, inputs, truth, motion, until = None, list[float](), STRAY, 0, 0
    for now, match in enumerate(Matcher(templates).feed(steps.embeddings), 1):
        if not match or match.contested or now - match.stop < FULL_LOOK:
            continue
        if match is not last:
            last, truth = match, _truth(match, gestures, known)
            inputs = describe_match(match, steps[: match.stop], scene.stream)
            motion, until = (
                (motion, until) if match.start < until - OVERLAP_STEPS else (motion + 1, match.stop)
            )
        if truth != DOUBTFUL:
            look = min(now - match.stop, LAST_LOOK)
            rows.append(inputs + describe_end(match, steps[: match.stop + look], look))
            truths.append(truth)
            labels.append(match.template.label)
            motions.append(motion)
    counts = len(steps) * STEP_S / 3600, sum(clear and label in known for *_, label, clear in gestures)
    columns = (
        np.array(rows, np.float32).reshape(-1, len(INPUTS)),
        np.array(truths, int),
        np.array(labels, str),
        np.array(motions, int),
    )
    return Run(model, scene.kind, scene.band, *counts, *columns)


def _truth(match: Match, gestures: Sequence[tuple[int, int, str, bool]], known: set[str]) -> int:
    for start, stop, label, clear in reversed(gestures):
        if (shared := min(stop, match.stop) - max(start, match.start)) > 0:
            late = (match.stop - stop) / (3 + (stop - start) // 6)
            if not clear:
                return DOUBTFUL
            if label == match.template.label and 2 * shared > stop - start and late > -1.5:
                return RIGHT if -1 <= late <= 1.5 else DOUBTFUL
            # It would have been dropped, as part of a gesture that had been announced.
            return DOUBTFUL if label in known and late > 1 and shared > OVERLAP_STEPS else WRONG
    return STRAY
