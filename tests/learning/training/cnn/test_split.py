import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radard.learning.training.cnn.dataset import hold_out

NONE = 3


def test_whole_recordings_are_held_out_where_each_gesture_is_in_several():
    classes, recordings = [0, 1, 2, NONE] * 20, np.repeat(range(10), 8).tolist()
    by_recording = hold_out(classes, recordings, NONE, seed=0).reshape(10, 8)
    assert sorted(by_recording.sum(axis=1)) == [0] * 8 + [8] * 2


def test_otherwise_the_end_of_each_recording_is():
    classes = np.repeat(range(3), 10).tolist()
    assert hold_out(classes, classes, NONE, seed=0).tolist() == ([False] * 8 + [True] * 2) * 3


def test_clips_in_files_of_their_own_are_split_too():
    classes = [0] * 10 + [1] * 10 + [2] * 2
    held = hold_out(classes, range(22), NONE, seed=0)
    assert np.bincount(classes, held).tolist() == [2, 2, 0]


@given(st.lists(st.tuples(st.integers(0, NONE), st.integers(0, 6)), max_size=60), st.integers(0, 5))
def test_every_gesture_is_left_something_to_learn_from(examples, seed):
    classes, recordings = zip(*[(0, 0), (1, 0), (2, 1), *examples], strict=True)
    kept = np.array(classes)[~hold_out(classes, recordings, NONE, seed)]
    assert {0, 1, 2} <= set(kept.tolist())
