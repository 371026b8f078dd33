"""The recognition targets, scored from outside on other people's recordings."""

from dataclasses import replace

import numpy as np
import pytest

from radard.recordings.reader import open_recordings
from radard.training import train
from radard.training.evaluation import evaluate
from tests.rig.needs import data, meets_targets


@pytest.mark.parametrize(
    "suites",
    [
        "taps taps-delay taps-mixed taps-harsh taps-passers-by",
        "taps-3-shots taps-untaught taps-untaught-3-shots",
        "sonar15 sonar21 shapes",
    ],
)
def test_nearest_neighbour_meets_its_targets(suites):
    assert meets_targets(suites)


def test_one_channel_of_real_taps_is_enough_for_three_gestures():
    def in_phase(folder):
        return [
            replace(
                take,
                format=replace(take.format, quadrature=False),
                samples=take.samples[:].real.astype(np.complex64),
            )
            for take in open_recordings([data(folder)])
            if all(span.label != "tap_out" for span in take.annotations)
        ]

    assert evaluate(train(in_phase("taps/train")), in_phase("taps/test")).f1 >= 0.95
