from itertools import islice

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from radard.tools.study import classifiers, distances, sparse
from radard.tools.study.splits import Split, group_splits, random_splits

RANDOM = np.random.default_rng(0)
CLASSES = np.repeat([0, 1, 2], [50, 30, 20])
# The classes overlap, so that a wrong method would give other answers.
FEATURES = (RANDOM.normal(size=(100, 40)) + 0.4 * RANDOM.normal(size=(3, 40))[CLASSES]).astype("f4")
IMAGES = (128 + 25 * FEATURES).clip(0, 255).astype("u1")
SPLITS = list(islice(random_splits(CLASSES, 0.3, seed=0), 5))


def reference(estimator, features, split):
    return estimator.fit(features[split.train], CLASSES[split.train]).predict(features[split.test]).tolist()


def test_random_splits_are_stratified_disjoint_and_varied():
    for split in SPLITS:
        assert np.bincount(CLASSES[split.test]).tolist() == [15, 9, 6]
        assert sorted([*split.train, *split.test]) == list(range(100))
    assert len({tuple(split.test) for split in SPLITS}) == len(SPLITS)


def test_groups_are_held_out_whole_and_once():
    groups = np.array([f"person {number % 13}" for number in range(100)])
    splits = group_splits(CLASSES, groups)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(100))
    assert not any(set(groups[split.train]) & set(groups[split.test]) for split in splits)
    assert group_splits(CLASSES, CLASSES.astype(str)) == []


def test_nearest_neighbour_even_beyond_its_shortlist():
    predict = classifiers.nearest_neighbour(distances.manhattan(FEATURES), CLASSES)
    for split in (*SPLITS, Split(np.array([0, 99]), np.arange(1, 99))):
        assert predict(split).tolist() == reference(KNeighborsClassifier(1, p=1), FEATURES, split)


def test_the_svm_is_one_fitted_on_the_training_clips():
    predict = classifiers.support_vector_machine(FEATURES, CLASSES)
    for split in SPLITS:
        assert predict(split).tolist() == reference(SVC(), FEATURES, split)


@pytest.mark.parametrize("count", [2, 30])
def test_pca_is_one_fitted_on_the_training_images(count):
    method = classifiers.PrincipalComponents(IMAGES, CLASSES)
    theirs = make_pipeline(PCA(count, svd_solver="full"), KNeighborsClassifier(1))
    for split in SPLITS:
        assert method.sweep(split, [count])[0].tolist() == reference(theirs, IMAGES, split)


def test_empirical_features_are_scaled_by_the_training_clips_alone():
    features = np.array([[0, 0], [1, 100], [0.9, 30], [1e6, 100]], "f4")
    predict = classifiers.standardised_neighbour(features, np.array([0, 1, 1, 1]))
    # Scaled, the third clip is 1.8 + 0.6 from the first and 0.2 + 1.4 from the second.
    assert predict(Split(np.array([0, 1]), np.array([2, 3]))).tolist() == [1, 1]


def test_hausdorff_between_trajectories_by_hand():
    trajectories = np.array([[[0, 0], [4, 0]], [[0, 3], [0, 3]]], "f4")
    centres = np.array([[[0, 0], [0, 3]], [[4, 0], [0, 0]], [[0, 3], [0, 4]]], "f4")
    assert sparse.hausdorff_to_centres(trajectories, centres).tolist() == [[2, 0, 4], [1.5, 4, 0.5]]


def test_a_trajectory_meets_the_centres_and_not_the_nearest_example():
    # The centres are 1 and 101 for the first class, and 6 and 106 for the second. The tested
    # trajectories are nearest to an example of one class, and to the centres of the other.
    starts = np.array([-3, 5, 3, 9, 4.9, 3.1], "f4")
    trajectories = np.stack((starts, starts + 100), axis=1)[..., None]
    predict = sparse.central_trajectories(trajectories, np.array([0, 0, 1, 1, 0, 0]))
    assert predict(Split(np.arange(4), np.array([4, 5]))).tolist() == [1, 0]
