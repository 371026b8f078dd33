import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter

from radard.events import Gesture, Rejection
from radard.recognition.model import load_model
from radard.recordings.reader import open_recordings
from radard.simulator import Scene, simulate
from radard.stream import Gap, StreamFormat
from radard.stream.health import HealthMonitor
from radard.stream.health.clipping import ClippingWatch, clipped_share, is_overdriven
from tests.rig.echoes import FORMAT, act, findings, spaced
from tests.rig.needs import data


def amplified(recording, times_full_scale, corners_hz):
    """Through an amplifier with limits, then its coupling capacitors, then a card with room to spare.

    Also gives, for each sample, whether the amplifier was at a limit.
    """
    wires = (recording.samples - recording.samples.mean()).view(np.float32)
    wires = wires * times_full_scale / np.abs(wires).max()
    out = wires.clip(-1, 1)
    for corner_hz in corners_hz:
        out = lfilter(*butter(1, corner_hz, "high", fs=recording.format.sample_rate_hz), out, axis=0)
    out = 0.3 * out + np.random.default_rng(0).normal(0, 1e-4, out.shape)
    return np.ascontiguousarray(out, np.float32).view(np.complex64), np.abs(wires) > 1


@pytest.fixture(scope="module")
def hands():
    return [simulate(Scene("hand", seed=seed, harshness=0.1), 8) for seed in range(3)]


@pytest.mark.parametrize("corners_hz", [(), (1.6,), (20,), (3.4, 20)])
def test_hard_clipping_is_found_whatever_tilts_its_tops(hands, corners_hz):
    hard, clean = [], []
    for recording in hands:
        for times_full_scale in (0.9, 6, 40):
            samples, at_limit = amplified(recording, times_full_scale, corners_hz)
            for span in recording.annotations:
                found = is_overdriven(samples[span.start : span.stop], recording.format)
                if (share := at_limit[span.start : span.stop].mean()) > 0.4:
                    hard.append(found)
                elif not share:
                    clean.append(found)
    assert min(len(hard), len(clean)) >= 24
    assert all(hard)
    assert not any(clean)


def test_an_overdriven_amplifier_gives_no_wrong_gesture(hands):
    reasons = []
    for recording in hands:
        rate_hz = recording.format.sample_rate_hz
        for times_full_scale in (6, 20):
            samples, at_limit = amplified(recording, times_full_scale, (20,))
            for found in findings(load_model("hand"), samples, recording.format):
                start, stop = round(found.start_s * rate_hz), round(found.end_s * rate_hz)
                if isinstance(found, Rejection):
                    reasons.append(found.reason)
                elif isinstance(found, Gesture) and at_limit[start:stop].mean() > 0.1:
                    made = [
                        each.label
                        for each in recording.annotations
                        if each.start < stop and start < each.stop
                    ]
                    assert found.gesture in made
    assert "clipping" in reasons


@pytest.mark.parametrize("quadrature", [True, False])
def test_the_status_names_it_within_one_gesture(quadrature):
    taps = act([3.0, "double_tap", 5.0], strength=0.3)
    samples, _ = amplified(taps, 8, (10,))
    samples = samples if quadrature else samples.real.astype(np.complex64)
    monitor = HealthMonitor(StreamFormat(2000, 24e9, quadrature=quadrature), 0.0, paced=False)
    kinds = []
    for block in np.array_split(samples, len(samples) // 80):
        monitor.feed(block, 0.0)
        kinds.append(getattr(monitor.problem(0.0), "kind", None))
    assert "clipping" in kinds[75:115]


def test_only_the_clipped_gesture_is_spoilt_and_stream_time_counts_gaps():
    taps = act(spaced(["tap_in"]), strength=0.3)
    [span] = taps.annotations
    watch, start_s = ClippingWatch(FORMAT), 0.0
    for times_full_scale in (0.9, 8, 0.9, 0.9, 0.9, 0.9, 8):
        for block in np.array_split(amplified(taps, times_full_scale, (10,))[0], 7):
            watch.feed(block)
        spoilt = watch.spoils(start_s + span.start / 2000, start_s + span.stop / 2000)
        assert spoilt == (times_full_scale > 1)
        watch.feed(Gap("lost", 3000))
        start_s += taps.duration_s + 1.5


@given(
    count=st.integers(0, 3000),
    counts=st.floats(0, 3000),
    rate_hz=st.sampled_from([100, 600, 12800, 400e3]),
    receivers=st.integers(1, 2),
)
def test_noise_of_any_level_and_length_is_not_clipped(count, counts, rate_hz, receivers):
    noise = np.random.default_rng(count).normal(512, counts, (count, 2 * receivers)).round() / 32768
    samples = noise.astype(np.float32).view(np.complex64)
    assert 0 <= clipped_share(samples, StreamFormat(rate_hz, 24e9, receivers)) < 0.2


@pytest.mark.parametrize(
    "folder", ["taps/test", "taps/harsh", "taps/faint", "taps/slow-test", "shapes/in-air", "sonar15/test"]
)
def test_no_healthy_gesture_is_vetoed(folder):
    for recording in open_recordings([data(folder)]):
        for span in recording.annotations:
            assert not is_overdriven(recording.samples[span.start : span.stop], recording.format), span
