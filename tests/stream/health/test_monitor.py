from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.recordings.reader import open_recordings
from radard.stream import Gap, StreamFormat
from radard.stream.health import HealthMonitor
from radard.stream.health.faults import find_fault
from tests.rig.needs import data

RATE_HZ = 1000
FORMAT = StreamFormat(RATE_HZ, 24e9)


def room(seconds, counts=30, offset=0, seed=0, receivers=1):
    """Noise in whole counts, scaled as the serial driver does."""
    noise = np.random.default_rng(seed).normal(offset, counts, (round(seconds * RATE_HZ), 2 * receivers))
    return (noise.round() / 32768).astype(np.float32).view(np.complex64)


def clip(samples, low, high):
    return samples.view(np.float32).clip(low / 32768, high / 32768).view(np.complex64)


def watch(samples, stream_format=FORMAT, arrival_s=lambda sample: sample / RATE_HZ, block=40):
    """Each change of the problem, as (time, problem)."""
    monitor = HealthMonitor(stream_format, 0.0)
    seen = []
    for stop in range(block, len(samples) + 1, block):
        monitor.feed(samples[stop - block : stop].astype(np.complex64), arrival_s(stop))
        seen.append((arrival_s(stop), monitor.problem(arrival_s(stop))))
    return [next(run) for _, run in groupby(seen, key=lambda each: each[1])][1:]


FAULTS = {
    "silence": ("zeros", lambda x: 0 * x),
    "stuck mid-scale": ("zeros", lambda x: 0 * x + (1 + 1j)),
    "stuck at the rail": ("clipping", lambda x: 0 * x + (32767 / 32768 - 1j)),
    "16-bit clipping": ("clipping", lambda x: clip(1000 * x, -32768, 32767)),
    "10-bit clipping on one side": ("clipping", lambda x: clip(room(5, 120, 900), 0, 1023)),
    "nan": ("nan", lambda x: np.where(np.arange(len(x))[:, None] % 100, x, np.nan)),
    "no q": ("dead_channel", lambda x: x.real),
    "floating i": ("dead_channel", lambda x: 1j * 100 * x.imag + room(5, 1, 500).real),
    "mono": ("i_equals_q", lambda x: x.real * (1 + 1j)),
    "mono, inverted and offset": ("i_equals_q", lambda x: x.real * (1 - 0.5j) + 0.1),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("onset_s", "block"), [(2.0, 40), (2.36, 40), (2.04, 199), (2.1, 300), (2.1, 400)])
def test_a_fault_is_named_once_within_three_seconds_and_clears(fault, onset_s, block):
    kind, spoil = FAULTS[fault]
    (raised_s, problem), (cleared_s, after) = watch(
        np.concatenate([room(onset_s), spoil(room(5)), room(4)]), block=block
    )
    assert (problem.kind, after) == (kind, None)
    assert raised_s - onset_s < 2.5
    assert cleared_s - onset_s - 5 < 2.5


def test_the_dead_channel_is_named():
    samples = room(4, receivers=2)
    samples[:, 1].imag = 0.25
    [(_, problem)] = watch(samples, StreamFormat(RATE_HZ, 5.8e9, 2))
    assert "Q2" in str(problem)


def test_a_one_channel_sensor_has_no_dead_channel():
    assert watch(room(5).real, StreamFormat(RATE_HZ, 10.525e9, quadrature=False)) == []


@given(counts=st.floats(0.3, 3000), offset=st.sampled_from([0, 512, 2048.3, 32768]), hum=st.floats(0, 30))
def test_noise_and_hum_of_any_level_are_healthy(counts, offset, hum):
    mains = np.round(hum * counts * np.sin(2 * np.pi * 50 * np.arange(4000) / RATE_HZ))[:, None] / 32768
    assert watch(room(4, counts, offset) + mains * (1 + 1j)) == []


@pytest.mark.parametrize("folder", ["taps/harsh", "taps/test", "passers-by", "shapes/in-air", "sonar15/test"])
def test_real_recordings_raise_no_alarm_even_in_one_window(folder):
    for recording in open_recordings([data(folder)]):
        monitor = HealthMonitor(recording.format, 0.0, paced=False)
        for block in np.array_split(recording.samples[:], int(recording.duration_s / 0.41)):
            monitor.feed(block, 0.0)
            fault = find_fault(block, recording.format.quadrature)
            assert monitor.problem(0.0) is None, recording.name
            assert not fault or fault.kind not in ("dead_channel", "i_equals_q"), recording.name


def test_no_data_is_told_from_garbled_data():
    monitor = HealthMonitor(FORMAT, 0.0)
    monitor.feed(room(0), 1.0)
    assert monitor.problem(1.0) is None
    assert monitor.problem(2.0).kind == "no_data"
    for now_s in np.arange(2, 4.5, 0.04):
        monitor.feed(Gap("frames fail their checksum"), now_s)
    assert monitor.problem(4.5).kind == "garbled"
    assert "checksum" in str(monitor.problem(4.5))


@pytest.mark.parametrize("true_hz", [250, 900, 1090, 2000])
def test_a_wrong_sample_rate_is_measured(true_hz):
    [(raised_s, problem)] = watch(room(20), arrival_s=lambda sample: sample / true_hz)
    assert raised_s < 3
    assert problem.kind == "sample_rate"
    assert f"about {round(true_hz, -1 if true_hz < 1000 else -2)} Hz" in str(problem)


@given(stall_s=st.floats(0.05, 1.4), every_s=st.floats(1.5, 5), error=st.floats(-0.02, 0.02))
def test_late_deliveries_are_no_wrong_rate(stall_s, every_s, error):
    def arrival_s(sample):
        due_s = sample / RATE_HZ * (1 + error)
        return max(due_s, due_s // every_s * every_s + stall_s)

    assert watch(room(15), arrival_s=arrival_s) == []
