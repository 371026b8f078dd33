"""How the recogniser's cost grows with what it has been taught."""

import time
from collections.abc import Iterator
from dataclasses import replace

from radard.learning.training import TrainOptions
from radard.learning.training.examples import collect_examples
from radard.learning.training.trainer import assemble
from radard.recognition.model import Model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording, open_recordings

from .measuring import DATA, Bench, Row

PASSES = 3


def live_cost(_: Bench) -> Iterator[Row]:
    taps = collect_examples(open_recordings([DATA / "taps/train"]))
    digits = collect_examples(open_recordings([DATA / "digits/train"]))
    small = [each for label in {e.label for e in taps} for each in [e for e in taps if e.label == label][:5]]
    # Four taps, ten digits, and six of the digits again from other sittings.
    large = []
    for number, label in enumerate(sorted({each.label for each in taps + digits})):
        own = [each for each in taps + digits if each.label == label]
        large += own[:20]
        large += [replace(each, label=f"other {label}") for each in own[-20:] if number % 7 in (1, 2, 3)]
    few_s, many_s = (_cpu_s(assemble(each, "embedding", TrainOptions(), None)) for each in (small, large))
    yield Row(
        f"Recogniser in live blocks: {len({each.label for each in large})} gestures of 20 examples",
        f"{many_s / few_s:.2f} times 4 gestures of 5",
        "2 times",
        many_s <= 2 * few_s,
    )


def _cpu_s(model: Model) -> float:
    """Blocks are as long as the recogniser allows, as in the daemon."""
    recording, spent_s = open_recording(DATA / "taps/mixed/spliced"), []
    samples = recording.samples[:]
    for _ in range(PASSES):
        recogniser, at, began_s = Recogniser(model, recording.format), 0, time.process_time()
        while at < len(samples):
            size = round(recogniser.batching_delay_s * recording.format.sample_rate_hz)
            recogniser.feed(samples[at : (at := at + size)])
        spent_s.append(time.process_time() - began_s)
    return min(spent_s)
