import io

import numpy as np
import pytest
import soundfile

from radard.daemon.outputs.actions.sounds import RATE_HZ, render
from radard.daemon.outputs.feedback import Feedback
from radard.daemon.outputs.messages import Cue, GestureMessage, RejectedMessage, StatusMessage
from radard.daemon.outputs.output import SensorInfo

LABELS = ("wake", "lamp", "help", "off")
STAMP = {"time": "", "seq": 1, "run": "r"}


def found(gesture, reason=None, confidence=0.9, at_s=0.0, sensor="a"):
    fields = STAMP | {"sensor": sensor, "gesture": gesture, "confidence": confidence, "uptime_s": at_s}
    fields |= {"start_s": 0, "end_s": 1, "emitted_s": 1}
    return RejectedMessage(**fields, reason=reason) if reason else GestureMessage(**fields)


def cues(*messages, armed=True):
    feedback = Feedback()
    keys = {"arming_gesture": "wake", "urgent_gestures": ("help",), "group": "room"}
    feedback.announce([SensorInfo(name, LABELS, LABELS[:3], **keys) for name in "ab"])
    feedback.read(StatusMessage(sensor="a", state="ok", armed=armed, **STAMP))
    return [feedback.read(message) for message in messages]


@pytest.mark.parametrize(
    ("message", "armed", "cue"),
    [
        (found("lamp"), True, "heard"),
        (found("wake"), False, "armed"),
        (found("lamp", "not_armed"), False, "not_now"),
        (found("lamp", "paused"), False, "not_now"),
        (found("off", "paused"), False, None),
        (found("lamp", "any reason", 0.45), True, "nearly"),
        (found("lamp", "any reason", 0.05), True, None),
        (found("lamp", "any reason", 0.45), False, None),
        (found("help", "any reason", 0.45), False, "nearly"),
        *((found("lamp", reason), True, None) for reason in ("repeat", "duplicate", "dial", "muted")),
    ],
)
def test_each_outcome_has_its_cue(message, armed, cue):
    assert cues(message, armed=armed) == [cue]


def test_one_motion_gets_one_cue_in_a_group():
    near = [found("lamp", "unsure", 0.45, at_s, "b") for at_s in (0.2, 2)]
    assert cues(found("lamp"), *near, found("lamp", at_s=2.1)) == ["heard", None, "nearly", "heard"]


def test_the_sounds_are_short_distinct_and_far_from_a_sonars_band():
    sounds = [soundfile.read(io.BytesIO(render(cue, 1.0)))[0] for cue in Cue]
    hz = np.fft.rfftfreq(RATE_HZ, 1 / RATE_HZ)
    spectra = np.array([np.abs(np.fft.rfft(sound, RATE_HZ)) ** 2 for sound in sounds])
    spectra /= spectra.sum(axis=1, keepdims=True)
    assert all(len(sound) < 0.25 * RATE_HZ and np.abs(sound).max() <= 0.5 for sound in sounds)
    assert spectra[:, hz > 16_000].sum(axis=1).max() < 1e-8
    assert spectra[:, hz < 650].sum(axis=1).max() < 1e-3
    assert (np.sqrt(spectra) @ np.sqrt(spectra).T - np.eye(len(sounds))).max() < 0.7
