import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import radard
from radard.recordings.sigmf import write_sigmf
from tests.rig.echoes import act, spaced
from tests.rig.toy_gestures import perform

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


def test_a_spectrogram_shows_a_push_at_its_time_and_speed(tmp_path):
    times_s = np.arange(80_000) / 1000
    push = np.exp(2j * np.pi * 80 * times_s) * np.clip(10 - 40 * np.abs(times_s - 70), 0, 1)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(push), 2)) @ [1, 1j]
    np.save(tmp_path / "take.npy", 0.3 * push + noise)
    with pytest.raises(radard.RadardError, match="such as sample_rate_hz = 4000"):
        radard.read_recording(tmp_path / "take.npy")
    picture = radard.spectrogram(
        radard.read_recording(tmp_path / "take.npy", sample_rate_hz=1000, carrier_hz=24e9)
    )
    assert picture.power_db.shape == (len(picture.times_s), len(picture.speeds_mps))
    assert np.isfinite(picture.power_db).all()
    assert np.diff(picture.times_s).max() < 0.03
    row, column = np.unravel_index(picture.power_db.argmax(), picture.power_db.shape)
    assert picture.times_s[row] == pytest.approx(70, abs=0.25)
    assert picture.speeds_mps[column] == pytest.approx(0.5, abs=0.05)
    assert picture.upper_mps[row] == pytest.approx(0.55, abs=0.15)


def test_a_model_is_trained_saved_and_scored(tmp_path):
    write_sigmf(tmp_path / "take", perform(["push", "wave"] * 5))
    radard.save_model(radard.train(str(tmp_path)), str(tmp_path / "own.model"))
    score = radard.evaluate([perform(["wave", "push", "wave"], 9)], tmp_path / "own.model")
    assert (score.f1, score.matrix["wave"]) == (1, {"push": 0, "wave": 2, "none": 0})
    assert score.trained_on == 0
    with pytest.warns(UserWarning, match="trained on 10 of these"):
        assert radard.evaluate(tmp_path, tmp_path / "own.model", clips=True).trained_on == 10
    with pytest.raises(TypeError, match="carrier_hz"):
        radard.train(tmp_path, carrier=24e9)


def test_a_model_without_a_classifying_network_claims_no_architecture():
    with pytest.raises(radard.RadardError, match="only a cnn model"):
        radard.describe_network("taps")


@pytest.fixture(scope="module")
def people():
    """From arrays. Only Carol pulls, so a model that has not seen her cannot be right about her."""
    recordings = []
    for seed, person in enumerate(["alice", "bob", "dave", "erin", "carol"]):
        take = perform(["pull"] * 2 if person == "carol" else ["push", "wave"] * 3, seed, spread=0.1)
        labels = [(*take.span_s(mark), mark.label) for mark in take.annotations]
        rates = {"sample_rate_hz": 1000, "carrier_hz": 24e9}
        recordings.append(
            radard.Recording.from_array(take.samples, **rates, labels=labels, tags={"person": person})
        )
    return recordings


def test_training_takes_the_commands_options(people):
    quick = {"method": "cnn", "members": 1, "steps": 20, "width": 8, "input_size": (16, 20)}
    first, again, other = (radard.train(people[0], seed=seed, **quick) for seed in (1, 1, 2))
    assert first == again != other
    assert radard.describe_network(first).grid.times == 20
    with pytest.raises(radard.RadardError, match="choose from dtw, l1"):
        radard.train(people, method="knn", distance="l7")


def test_features_have_a_row_for_each_example(people):
    arrays = radard.features(people[:2])
    gestures = arrays["class_names"][arrays["classes"]] != "none"
    assert arrays["features"][gestures].shape == (12, 38, 51)
    assert arrays["person"][gestures].tolist() == ["alice"] * 6 + ["bob"] * 6


@pytest.mark.parametrize("method", [None, KNeighborsClassifier(3)], ids=["own", "estimator"])
def test_cross_validation_scores_each_person_with_a_model_of_the_others(people, method):
    score = radard.cross_validate(people, method, curve=True)
    assert list(score.folds) == ["alice", "bob", "carol", "dave", "erin"]
    assert (score.gestures, score.folds["carol"].right) == (26, 0)
    assert score.curve[1.0].right >= 12
    assert score.curve[0.5].right == score.right == sum(fold.right for fold in score.folds.values())
    assert not hasattr(method, "classes_"), "it fits a copy"


class AlwaysWave:
    def fit(self, rows, labels):
        assert rows.shape == (len(labels), 38 * 51)
        self.answer = np.unique(labels) == "wave"

    def predict_proba(self, rows):
        return np.tile(self.answer, (len(rows), 1))


def test_it_is_the_estimator_that_names_the_clips(people):
    score = radard.cross_validate(people[:2], AlwaysWave(), clips=True)
    assert score.confusion == {("push", "wave"): 6, ("wave", "wave"): 6}


def test_cross_validation_refuses_what_could_not_be_fair(people):
    for recordings, method, words in [
        (people[:1], None, "only one person"),
        ([perform(["push"])], None, "with person_pattern"),
        ([*people, perform(["push"])], None, "toy has gestures but no person"),
        (people, object(), "fit and predict_proba"),
    ]:
        with pytest.raises(radard.RadardError, match=words):
            radard.cross_validate(recordings, method)
