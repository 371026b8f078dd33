import pytest

from radard.daemon.settings import SettingsError, load_settings
from radard.daemon.settings.models import choose_model, teaching_stamp
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.teacher import Teacher
from tests.rig.daemon import as_toml
from tests.rig.lessons import teach
from tests.rig.toy_gestures import write_model


def sensor_with(folder, **keys):
    (folder / "radard.toml").write_text(as_toml([{"name": "a", "profile": "cw25", "device": "USB", **keys}]))
    return load_settings(folder / "radard.toml").sensor(None)


def test_a_taught_model_comes_first(tmp_path):
    sensor = sensor_with(tmp_path, gestures=["swipe"])
    assert list(filter(sensor.common.enables, choose_model(sensor).labels)) == ["swipe"]
    write_model(sensor.taught_model)
    choice = choose_model(sensor)
    assert (choice.taught, choice.labels) == (True, ("pull", "push", "wave"))
    assert "no gesture 'swipe'" in choice.unknown_gesture(sensor)


def test_a_damaged_taught_model_is_not_replaced_by_other_gestures(tmp_path):
    sensor = sensor_with(tmp_path, model="hand")
    write_model(sensor.taught_model).write_bytes(b"half")
    choice = choose_model(sensor)
    assert choice.model is None
    assert "damaged" in choice.problem


def test_teaching_is_never_set_aside_in_silence(tmp_path):
    sensor = sensor_with(tmp_path, model=write_model(tmp_path / "base.model", ("push",)))
    teach(Teacher(TaughtSensor.from_settings(sensor)), "wave")
    stamp = teaching_stamp(sensor)
    assert (choose_model(sensor).outdated, teaching_stamp(sensor)) == (None, stamp)

    write_model(tmp_path / "base.model", ("pull",))
    assert teaching_stamp(sensor) != stamp
    choice = choose_model(sensor)
    assert (choice.labels, choice.outdated) == (("push", "wave"), "the model in the settings has changed")
    assert choose_model(sensor_with(tmp_path, swap_iq=True)).model is None
    with pytest.raises(SettingsError, match="no model"):
        choose_model(sensor_with(tmp_path, model="absent.model"))

    sensor.taught_model.unlink()
    choice = choose_model(sensor)
    assert (choice.model, choice.outdated) == (None, "the taught model is missing")


def test_a_new_one_channel_sensor_waits_to_be_taught(tmp_path):
    choice = choose_model(sensor_with(tmp_path, quadrature=False))
    assert choice.model is None
    assert "no usable model" in choice.problem


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"model": "shapes"}, "receiver"),
        ({"model": "hand", "quadrature": False}, "channel"),
        ({"model": "absent.model"}, "no model"),
        ({"gestures": ["swype"]}, "did you mean 'swipe'"),
        ({"arming_gesture": "snapp"}, "did you mean 'snap'"),
    ],
)
def test_a_model_or_gesture_named_in_error(tmp_path, keys, words):
    with pytest.raises(SettingsError, match=words):
        choose_model(sensor_with(tmp_path, **keys))
