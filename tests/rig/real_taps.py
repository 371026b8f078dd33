"""A few real radar gestures to play into a daemon, and a model that knows them."""

from radard.recordings.reader import open_recording
from tests.rig.needs import data, radard


def first_gestures(count):
    """The samples, which end in stillness, and the labels."""
    recording = open_recording(data("taps/mixed/spliced.sigmf-meta"))
    labels = [annotation.label for annotation in recording.annotations[:count]]
    return recording.samples[: recording.annotations[count].start - 100], labels


def train_model(path):
    radard("train", data("taps/train"), "--method", "knn", "--output", path)
    return path


def sensor_on(board, model):
    """A [[sensor]] table."""
    return {"name": "desk", "carrier_hz": 60.5e9, "model": model, **board.settings}
