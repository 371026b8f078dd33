import numpy as np
import pytest

import radard
from tests.rig.echoes import act, spaced

SAMPLES = act(spaced(["tap_out", "tap_in"])).samples[:, 0]
RATES = {"sample_rate_hz": 2000, "carrier_hz": 24e9}


def test_an_array_gives_its_gestures(tap_model):
    found = radard.recognise(SAMPLES.tolist(), **RATES, model=tap_model)
    assert [each.gesture for each in found] == ["tap_out", "tap_in"]


def test_a_stream_gives_each_gesture_before_it_ends(tap_model):
    blocks = iter([radard.Gap("a late start", 2000), [], *np.array_split(SAMPLES, 50)])
    first = next(radard.recognise_stream(blocks, **RATES, model=tap_model))
    assert (first.gesture, round(first.start_s, 1)) == ("tap_out", 2.5)
    assert len(list(blocks)) > 20


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (SAMPLES.real, "one channel"),
        (np.column_stack([SAMPLES] * 2), "receiver"),
        (["a"], "numbers"),
        (SAMPLES[None], "shape"),
        (np.c_[SAMPLES.real, SAMPLES.imag], "1j"),
    ],
)
def test_unsuitable_samples_are_refused(tap_model, samples, words):
    with pytest.raises(radard.RadardError, match=words):
        radard.recognise(samples, **RATES, model=tap_model)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-6, 2**31])
def test_the_scale_of_the_samples_does_not_matter(tap_model, scale):
    assert len(radard.recognise(SAMPLES * scale, **RATES, model=tap_model)) == 2
