import numpy as np
import pytest
from scipy.spatial.distance import squareform

from radard.tools.study.advice import advise
from radard.tools.study.similarity import alike_groups, canonical_correlations, easiest_set

# Pairs ab, ac, ad, bc, bd and cd.
CORRELATIONS = squareform([0.95, 0.3, 0.5, 0.4, 0.6, 0.9]) + np.eye(4)


def test_the_correlation_is_the_cosine_of_the_smallest_angle():
    # The images of each gesture vary in a plane. The planes of the first two meet at acos(3/5) at best.
    planes = [[[5, 0, 0, 0], [0, 5, 0, 0]], [[3, 0, 4, 0], [0, 0, 0, 5]], [[0, 0, 5, 0], [0, 0, 0, 5]]]
    weights = np.random.default_rng(0).integers(0, 20, (9, 2))
    images = np.concatenate([50 + weights @ plane for plane in planes]).astype("u1")
    found = canonical_correlations(images, np.repeat([0, 1, 2], 9), dimensions=2)
    assert found == pytest.approx(np.array([[1, 0.6, 0], [0.6, 1, 1], [0, 1, 1]]), abs=1e-4)


def test_groups_and_the_easiest_set():
    assert alike_groups(CORRELATIONS) == [[0, 1], [2, 3]]
    assert easiest_set(CORRELATIONS, 2) == [0, 2]
    assert easiest_set(CORRELATIONS, 3) == [0, 2, 3]


def test_merging_is_advised_only_where_gestures_are_really_mixed_up():
    confusion = np.array([[6, 2, 2, 0], [2, 8, 0, 0], [0, 0, 10, 0], [0, 0, 0, 10]])
    advice = advise("abcd", CORRELATIONS, confusion, "radard-knn", keep=2)
    assert advice.alike == [["a", "b"], ["c", "d"]]
    assert advice.merge == [["a", "b"], ["a", "c"]]
    assert advice.easiest == ["b", "c"]
    assert "a and b look alike (correlation 0.95), and radard-knn mixes up 20%" in advice.sentences[0]
    assert "keep them" in advice.sentences[1]


def test_gestures_that_all_look_alike_are_not_all_merged():
    advice = advise("abcdef", 0.9 + 0.1 * np.eye(6), np.eye(6), "radard-knn", keep=6)
    assert "faint echo" in advice.sentences[0]
    assert advice.merge == []
