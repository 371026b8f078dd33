import numpy as np
import pytest

from radard.recordings.reader import open_recording
from radard.stream import Gap, StreamFormat
from radard.tools.doctor.check import Observation
from radard.tools.doctor.push import check_push
from radard.tools.doctor.still_room import check_still_room
from tests.rig.needs import data
from tests.rig.toy_gestures import FORMAT, perform

TIME_S = np.arange(4000)[:, None] / 1000


def noise(counts):
    return (np.random.default_rng(0).normal(0, counts, (4000, 2)).round() / 32768).astype("f4").view("c8")


def still_room(samples, rate_hz=1000, gaps=(), has_full_scale=False):
    arrivals = [(stop / rate_hz, stop) for stop in range(40, 4001, 40)]
    observed = Observation(FORMAT, [samples.astype(np.complex64)], list(gaps), arrivals)
    checks = check_still_room(observed, has_full_scale=has_full_scale)
    return {check.check: check for check in checks if check.verdict != "ok"}


def push(samples, stream_format=FORMAT, swap_iq=False, still=2000):
    samples = samples.astype(np.complex64)
    blocks = iter(np.array_split(samples[still:], 50))
    return check_push(blocks, Observation(stream_format, [samples[:still]]), 8, swap_iq)[-1]


def test_a_good_signal_gets_no_remark():
    assert still_room(noise(20)) == still_room(noise(20), has_full_scale=True) == {}


@pytest.mark.parametrize(("hum_hz", "mains_hz"), [(50, 50), (100.1, 50), (60, 60), (180, 60)])
def test_hum_is_named_by_its_mains(hum_hz, mains_hz):
    [check] = still_room(noise(20) + 0.003 * np.sin(2 * np.pi * hum_hz * TIME_S)).values()
    assert check.finding.startswith(f"{mains_hz} Hz mains hum")


@pytest.mark.parametrize(("counts", "cure"), [(0.3, "raise the gain"), (10000, "lower the gain")])
def test_the_level_is_judged(counts, cure):
    assert cure in still_room(noise(counts), has_full_scale=True)["level"].cure


@pytest.mark.parametrize(("ticks_per_sample", "wrap"), [(1, 2**32), (0.25, 2**32), (1000, 2**32), (1, 256)])
def test_a_time_stamp_in_place_of_i_is_a_fault(ticks_per_sample, wrap):
    millis = np.floor(7000 + 1000 * TIME_S * ticks_per_sample) % wrap / 32768
    [check] = still_room(millis + 1j * noise(20).imag).values()
    assert (check.verdict, check.check) == ("fault", "columns")
    assert '["skip", "i"]' in check.cure


def test_a_wrong_rate_and_repeated_losses_are_faults():
    checks = still_room(noise(20), rate_hz=800, gaps=[Gap("frames fail their checksum", 10)] * 3)
    assert "about 800 Hz" in checks["sample_rate"].finding
    assert checks["data"].finding == "the stream broke 3 times: frames fail their checksum"
    assert {check.verdict for check in checks.values()} == {"fault"}


@pytest.mark.parametrize("take", ["test/tap_in_2", "harsh/tap_in_2"])
def test_a_real_push_shows_whether_i_and_q_are_swapped(take):
    recording = open_recording(data(f"taps/{take}.sigmf-meta"))
    for span in recording.annotations[2:10]:
        samples = recording.samples[span.start - 4400 : span.start + 1600]
        assert push(samples, recording.format, still=4000).verdict == "ok"
        assert "swap_iq = true" in push(1j * samples.conj(), recording.format, still=4000).cure


def test_a_needless_swap_is_to_be_taken_out():
    assert "swap_iq = false" in push(perform(["pull"], lead_in_s=3).samples, swap_iq=True).cure


def test_a_push_shows_faults_that_a_still_room_hides():
    samples = perform(["push"], lead_in_s=3).samples
    floating_q = samples.real + 1e-2j * perform([], seed=1, lead_in_s=9).samples.imag[: len(samples)]
    assert push(floating_q).check == "dead_channel"
    assert push(samples.view("f4").clip(-0.03, 0.03).view("c8")).check == "clipping"


def test_no_push_and_no_direction_are_notes():
    assert "no push was seen" in push(perform([], lead_in_s=12).samples).finding
    one_channel = StreamFormat(1000, 24e9, quadrature=False)
    assert "one-channel" in push(perform(["push"], lead_in_s=3).samples.real, one_channel).finding
