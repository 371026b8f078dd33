import numpy as np
import pytest

from radard import RadardError, Recording, train
from radard.recordings.recording import Annotation
from tests.rig.echoes import act, spaced

RATES = {"sample_rate_hz": 1000, "carrier_hz": 24e9}


def test_it_holds_a_copy_with_its_labels_in_order():
    samples = np.arange(2000) * (1 + 1j)
    labels = [(1.5, 9, None), (0.25, 1, " push ")]
    recording = Recording.from_array(samples, **RATES, labels=labels, tags={"person": 2})
    samples[:] = 0
    assert recording.samples[7:8].tolist() == [[7 + 7j]]
    assert recording.annotations == (Annotation(250, 1000, "push"), Annotation(1500, 2000))
    assert (recording.tags, recording.format.quadrature) == ({"person": "2"}, True)
    whole = Recording.from_array([1, 2, 3], **RATES, labels="push")
    assert (whole.annotations, whole.format.quadrature) == ((Annotation(0, 3, "push", several=True),), False)


def test_it_can_be_trained_on():
    acted = act(spaced(["tap_in", "tap_out"] * 3), spread=0.1)
    labels = [(*acted.span_s(mark), mark.label) for mark in acted.annotations]
    recording = Recording.from_array(acted.samples, sample_rate_hz=2000, carrier_hz=24e9, labels=labels)
    assert recording.annotations == acted.annotations
    assert set(train(recording).labels) == {"tap_in", "tap_out"}


@pytest.mark.parametrize(
    ("samples", "keys", "words"),
    [
        ([], {}, "no samples"),
        ("abc", {}, "array of numbers"),
        ([[1], [1, 2]], {}, "array of numbers"),
        (np.ones((9, 2)), {}, r"I \+ 1j \* Q"),
        (np.ones((2, 9), complex), {}, "time first"),
        ([1j, np.nan], {}, "sample 1 is"),
        ([1j], {"carrier_hz": 24}, "in hertz"),
        ([1j] * 99, {"labels": [(10, 50, "push")]}, "span in seconds"),
        ([1j] * 99, {"labels": ["push"]}, "start_s, end_s, name"),
        ([1j] * 99, {"labels": [(0, 1, 3)]}, "plain text"),
    ],
)
def test_a_mistake_is_named(samples, keys, words):
    with pytest.raises(RadardError, match=words):
        Recording.from_array(samples, **RATES | keys)
