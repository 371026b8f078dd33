"""Teaching without a person: recordings hurried down a serial port, and sensors with no daemon."""

import os
import subprocess
from dataclasses import replace

import numpy as np

from radard.daemon.settings.taught import Setup
from radard.events import Gesture
from radard.learning.evaluation import evaluate
from radard.learning.teaching.lesson import Lesson
from radard.learning.teaching.listener import motions_in_file
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.wording import describe_risk
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording, open_recordings
from radard.simulator import Scene, simulate
from tests.rig.daemon import Daemon
from tests.rig.needs import RADARD, data
from tests.rig.serial_board import SerialBoard, as_counts, encode
from tests.rig.toy_gestures import FORMAT, perform

TAPS = ("tap_in", "tap_out", "double_tap", "wiggle")


class HastyBoard(SerialBoard):
    """Sends as fast as the daemon reads, and loses nothing."""

    def __init__(self, folder, stream=FORMAT):
        super().__init__(folder / "board.tty", stream.sample_rate_hz, "framed")
        os.set_blocking(self._descriptors[0], True)
        self.sensor = {"name": "desk", "carrier_hz": stream.carrier_hz, **self.settings}

    def daemon(self, *other_sensors, **keys):
        """After a silence, a burst of samples looks late; here that must not cost its gestures."""
        return Daemon(self.path.parent, [self.sensor | keys, *other_sensors], service={"max_delay_s": 60})

    def send_through(self, daemon, samples):
        """Returns once the daemon has dealt with all of them."""

        def backlog():
            return self.sent_samples - sensor_report(daemon).status.counters.samples

        # Opening the port empties it, and the daemon drops a backlog of some seconds.
        daemon.wait_for(lambda: sensor_report(daemon).status.state != "starting")
        for first in range(0, len(samples), 500):
            counts = as_counts(samples[first : first + 500])
            self.write(encode(counts, self.wire, self.sent_samples))
            self.sent_samples += len(counts)
            daemon.wait_for(lambda: backlog() <= 2 * self.rate_hz)
        daemon.wait_for(lambda: backlog() <= 0)


def sensor_report(daemon):
    return daemon.control.status().sensors[0]


def start_command(daemon, *args):
    """Returns once it holds the gestures back."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(
        [*RADARD, *args, "--config", daemon.config], env=daemon.env, text=True, **pipes
    )
    daemon.wait_for(lambda: sensor_report(daemon).status.muted or process.poll() is not None)
    return process


def taps_take(name):
    return open_recording(data(f"taps/train/{name}_1.sigmf-meta"))


def five_repetitions(name):
    """From the start of a real take: the time to settle, the next five gestures, and a rest."""
    take = taps_take(name)
    rate_hz = take.format.sample_rate_hz
    marks = [mark for mark in take.annotations if mark.start > 1.3 * rate_hz]
    return take.samples[: marks[4].stop + round(1.1 * rate_hz)]


def f1_on_test_takes(model_path, quadrature=True, without=None):
    takes = [
        replace(take, format=replace(take.format, quadrature=quadrature))
        for take in open_recordings([data("taps/test")])
        if all(mark.label != without for mark in take.annotations)
    ]
    return evaluate(load_model(model_path), takes).f1


def gestures_in(recording, model):
    findings = Recogniser(model, recording.format).run(recording.blocks())
    return [finding.gesture for finding in findings if isinstance(finding, Gesture)]


def motion_that_misleads(model, stream):
    """A recording of one simulated motion from another vocabulary that `model` takes for a gesture."""
    for seed in range(100):
        other = simulate(Scene("hand", format=stream, seed=seed), 1)
        # The daemon writes a clip only once it has the clip's tail.
        rest = other.samples[-round(0.2 * stream.sample_rate_hz) :]
        other = replace(other, samples=np.concatenate([other.samples[:], *[rest[::-1], rest] * 2]))
        if len(gestures_in(other, model)) == 1:
            return other
    raise AssertionError("nothing misleads this model, so the test needs a harder motion")


def toy_sensor(folder, model=None, **changes):
    stream = changes.get("format", FORMAT)
    setup = Setup("serial", False, False, float(stream.sample_rate_hz), stream.carrier_hz)
    sensor = TaughtSensor("desk", stream, setup, folder / "desk", model and str(model), 0.5)
    return replace(sensor, **changes)


def toy_lesson(name, labels, seed=1):
    lesson = Lesson(name, len(labels))
    lesson.add(motions_in_file(replace(perform(labels, seed), annotations=()), name, len(labels)))
    return lesson


def teach(teacher, name, motion=None, count=4, seed=1):
    """Returns the proposal, which has been saved."""
    proposal = teacher.learn(toy_lesson(name, [motion or name] * count, seed))
    proposal.commit()
    return proposal


def warnings_of(proposal):
    return [describe_risk(each) for each in proposal.risks]


def announced(sensor):
    """What the sensor's model gives for the three toy gestures."""
    return gestures_in(perform(["push", "pull", "wave"], seed=9), sensor.model_in_use())
