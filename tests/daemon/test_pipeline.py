from dataclasses import replace

import numpy as np
import pytest

from radard.daemon.pipeline import LonePipeline
from radard.daemon.policy import Rules
from radard.events import Gesture
from radard.learning.training import train
from radard.recognition.model import save_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.sigmf import write_sigmf
from tests.rig.needs import radard
from tests.rig.toy_gestures import FORMAT, perform


def with_a_loose_wire():
    """Q drops out as the second of three gestures ends."""
    take = perform(["push", "pull", "push"], rest_s=1.5)
    samples, end = np.array(take.samples), take.annotations[1].stop
    samples[end - 500 : end + 1400].imag = 0
    return replace(take, samples=samples)


@pytest.mark.parametrize("block_samples", [37, 400, 100_000])
def test_the_veto_does_not_depend_on_the_size_of_the_blocks(block_samples):
    class Gullible:
        def feed(self, _):
            return [each for each in gestures if before < 1000 * each.emitted_s <= pipeline.position]

    take = with_a_loose_wire()
    gestures = [
        Gesture("push", 1, m.start / 1000, m.stop / 1000, m.stop / 1000 + 0.2) for m in take.annotations
    ]
    pipeline = LonePipeline(FORMAT, Gullible(), Rules())
    for block in take.blocks(block_samples):
        before = pipeline.position
        pipeline.feed(block)
    assert [getattr(each, "reason", None) for each in pipeline.take()] == [None, "dead_channel", None]


def test_replay_vetoes_what_the_daemon_would(tmp_path):
    one_channel = replace(perform(["push", "wave"] * 5, spread=0.2), format=replace(FORMAT, quadrature=False))
    save_model(model := train([one_channel], "knn"), tmp_path / "toy.model")
    take = with_a_loose_wire()
    # This model reads I alone, so it cannot notice.
    assert sum(isinstance(each, Gesture) for each in Recogniser(model, FORMAT).run(take.blocks())) == 3
    path = write_sigmf(tmp_path / "take", take)
    lines = radard("replay", path, "--model", tmp_path / "toy.model", "--rejected").stdout.splitlines()
    assert ["dead_channel" in line for line in lines] == [False, True, False]
