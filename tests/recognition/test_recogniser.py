import tracemalloc
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from radard.errors import RadardError
from radard.events import Gesture, Rejection, Window
from radard.learning.training import train
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recognition.spotter import EARLY_MARGIN
from radard.simulator import Scene, simulate
from radard.stream import Gap, StreamFormat
from tests.rig.echoes import FORMAT, act, findings, gestures, noise, spaced, tone

LABELS = ["tap_in", "double_tap", "tap_out"]
TAKE = act(spaced(LABELS), seed=1, spread=0.1)


def reasons(found):
    return [each.reason for each in found if isinstance(each, Rejection)]


def test_each_gesture_gives_one_event_soon_after_it_ends(tap_model):
    found = findings(tap_model, TAKE.samples)
    assert [each.gesture for each in found] == LABELS
    for event, span in zip(found, TAKE.annotations, strict=True):
        assert event.start_s == pytest.approx(span.start / 2000, abs=0.06)
        assert event.end_s == pytest.approx(span.stop / 2000, abs=0.06)
        assert 0.02 < event.emitted_s - span.stop / 2000 < 0.3


def test_a_sure_gesture_comes_a_step_sooner_than_a_doubtful_one(tap_model):
    def first(offset):
        templates = [replace(each, offset=each.offset + offset) for each in tap_model.templates]
        found = findings(tap_model.with_templates(templates), act(spaced(["tap_out"]), seed=1).samples)
        return next(each for each in found if isinstance(each, Gesture))

    sure = first(0)
    log_odds = np.log(sure.confidence / (1 - sure.confidence))
    doubtful = first(EARLY_MARGIN - 0.1 - log_odds)
    assert doubtful.end_s == sure.end_s
    assert doubtful.emitted_s - sure.emitted_s == pytest.approx(0.04)


@given(
    st.lists(st.integers(1, 5000), min_size=1, max_size=6).filter(lambda sizes: sum(sizes) > 40 * len(sizes))
)
def test_findings_are_the_same_at_any_block_size(tap_model, sizes):
    samples = (TAKE.samples + 0.02 * tone(50, len(TAKE.samples))).astype(np.complex64)

    def run(blocks):
        recogniser = Recogniser(tap_model, FORMAT)
        recogniser.windows = True
        return list(recogniser.run(blocks))

    edges = np.cumsum(np.resize(sizes, len(samples) // 40))
    whole, cut = run([samples]), run(np.split(samples, edges[edges < len(samples)]))
    assert [type(each) for each in cut] == [type(each) for each in whole]
    for one, other in zip(cut, whole, strict=True):
        assert astuple(one) == pytest.approx(astuple(other), abs=1e-3)


def test_an_event_needs_no_sample_after_emitted_s_and_none_comes_before_batching_delay_s(tap_model):
    recogniser, promised_s = Recogniser(tap_model, FORMAT), 0.0
    for sample in np.split(TAKE.samples[:5000], 5000):
        if found := recogniser.feed(sample):
            break
        promised_s = max(promised_s, recogniser.now_s + recogniser.batching_delay_s)
    assert found[0].emitted_s == pytest.approx(recogniser.now_s, abs=0.001)
    assert promised_s <= recogniser.now_s + 0.061


def test_samples_that_wait_as_long_as_they_may_save_most_wake_ups_and_delay_no_gesture_much():
    take = simulate(Scene("taps", seed=1), 30)
    recogniser, at, late_s = Recogniser(load_model("taps"), take.format), 0, []
    wake_ups = 0
    while at < len(take.samples):
        wake_ups += 1
        block = take.samples[
            at : (at := at + round(recogniser.batching_delay_s * take.format.sample_rate_hz))
        ]
        found = [each for each in recogniser.feed(block) if isinstance(each, Gesture)]
        late_s += [recogniser.now_s - each.emitted_s for each in found]
    assert len(late_s) >= 27
    assert np.median(late_s) < 0.01
    assert np.quantile(late_s, 0.95) < 0.15
    assert wake_ups < 4.5 * take.duration_s


@pytest.mark.parametrize(
    ("rate_hz", "carrier_hz"), [(1000, 24e9), (12_800, 25e9), (48_000, 60e9), (600, 10.5e9)]
)
def test_a_model_serves_other_rates_and_carriers(tap_model, rate_hz, carrier_hz):
    stream = StreamFormat(rate_hz, carrier_hz)
    assert gestures(tap_model, act(spaced(LABELS), stream).samples, stream) == LABELS


@given(st.integers(2800, 5000), st.integers(1, 3000), st.booleans())
def test_a_long_or_unknown_gap_never_produces_a_gesture(tap_model, at, lost, counted):
    samples, lost = act([1.5, "double_tap", 2.5]).samples, lost + 80 * counted
    found = gestures(tap_model, [samples[:at], Gap("test", lost * counted), samples[at + lost :]])
    assert found in ([], ["double_tap"])
    assert not found or at > TAKE.annotations[0].start + 1600


def test_stream_time_runs_on_through_a_gap(tap_model):
    found = findings(tap_model, [noise(500), Gap("test", 10**12), TAKE.samples])
    assert [each.gesture for each in found] == LABELS
    assert found[0].start_s == pytest.approx((500 + 10**12) / 2000 + 1.5, abs=0.06)


def test_the_loss_of_one_sample_costs_no_gesture(tap_model):
    samples = TAKE.samples
    assert gestures(tap_model, [samples[:3400], Gap("a damaged line", 1), samples[3401:]]) == LABELS


def test_a_stream_that_is_mostly_holes_is_not_bridged(tap_model):
    holed = [item for block in np.split(TAKE.samples[:12_000], 200) for item in (block[:10], Gap("test", 50))]
    assert gestures(tap_model, holed) == []


@pytest.mark.parametrize("fault", [np.nan, np.inf, 1e30, 0])
def test_samples_that_are_no_signal_spoil_only_their_own_gesture(tap_model, fault):
    samples, span = TAKE.samples.copy(), TAKE.annotations[1]
    samples[(span.start + span.stop) // 2 :][:400] = fault
    assert gestures(tap_model, samples) == ["tap_in", "tap_out"]


@given(st.integers(1000, 9000))
def test_a_signal_that_follows_silence_is_a_new_one(tap_model, silent):
    assert gestures(tap_model, np.concatenate((np.zeros((silent, 1)), TAKE.samples))) == LABELS


@pytest.mark.parametrize(("before_s", "after_s"), [(0.15, 0.15), (0.3, 0), (0.5, 0.5)])
@pytest.mark.parametrize("label", LABELS)
def test_reaching_in_and_withdrawing_gives_one_event(tap_model, label, before_s, after_s):
    take = act([1.5, "reach", before_s, label, after_s, "withdraw", 1.0])
    assert gestures(tap_model, take.samples) == [label]


@pytest.mark.parametrize("label", LABELS)
def test_a_gesture_that_flows_out_of_a_reach_is_found_though_it_may_be_doubted(tap_model, label):
    found = findings(tap_model, act([1.5, "reach", label, 0.5, "withdraw", 1.0]).samples)
    assert [each.gesture for each in found if each.confidence > 0.02] == [label]


def test_two_gestures_a_second_apart_give_two_events(tap_model):
    assert gestures(tap_model, act([1.5, "tap_in", 0.55, "tap_in", 1.0]).samples) == ["tap_in"] * 2


@pytest.mark.parametrize("untaught", LABELS)
def test_an_untaught_gesture_gives_no_event(untaught):
    model = train([act(spaced([label for label in LABELS if label != untaught] * 3), spread=0.1)])
    found = findings(model, act(spaced([untaught] * 5), seed=2, spread=0.1).samples)
    assert set(reasons(found)) <= {"unknown", "ambiguous"}
    assert len(reasons(found)) == len(found) >= 5


def test_endless_motion_neither_fires_nor_wedges_nor_grows(tap_model):
    restless = act(["tap_in"] * 22, spread=0.3).samples
    recogniser, found, sizes = Recogniser(tap_model, FORMAT), [], []
    tracemalloc.start()
    for _ in range(12):
        found += recogniser.feed(restless)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert not any(isinstance(each, Gesture) for each in found)
    assert max(sizes[6:]) < 1.2 * max(sizes[:6])
    after = recogniser.feed(act([3.0, "tap_out", 1.0]).samples)
    assert [each.gesture for each in after if isinstance(each, Gesture)] == ["tap_out"]


def test_a_fan_that_starts_is_ignored(tap_model):
    samples = act([10.0, "tap_in", 1.0, "tap_out", 1.0]).samples
    fan = sum(0.03 / n * tone(37 * (-1) ** n * n, len(samples)) for n in (1, 2, 3))
    fan[:6000] = 0
    found = findings(tap_model, samples + fan)
    assert [each.gesture for each in found if isinstance(each, Gesture)] == ["tap_in", "tap_out"]


@pytest.mark.parametrize("wiring", [lambda iq: iq.real, lambda iq: iq.real * (1 + 1j)])
def test_one_channel_is_never_read_as_two(tap_model, wiring):
    found = reasons(all_found := findings(tap_model, wiring(TAKE.samples)))
    assert len(found) == len(all_found)
    assert found.count("one_channel") >= 3


@pytest.mark.parametrize(
    ("change", "words"), [({"receivers": 2}, "receiver"), ({"quadrature": False}, "direction")]
)
def test_an_unsuitable_model_is_refused(tap_model, change, words):
    with pytest.raises(RadardError, match=words):
        Recogniser(tap_model, replace(FORMAT, **change))


def test_higher_sensitivity_accepts_more(tap_model):
    samples = act(spaced(LABELS * 8), seed=3, spread=0.6).samples
    strict, usual, eager = (len(gestures(tap_model, samples, sensitivity=level)) for level in (0, 0.5, 1))
    assert strict <= usual <= eager
    assert strict < eager


def test_windows_come_ten_times_a_second(tap_model):
    recogniser = Recogniser(tap_model, FORMAT)
    recogniser.windows = True
    verdicts = [each for each in recogniser.feed(act([2.0, "tap_out", 2.0]).samples) if type(each) is Window]
    assert np.diff([each.end_s for each in verdicts]) == pytest.approx(0.1, abs=0.001)
    assert {each.gesture for each in verdicts if each.start_s < 1.95 and each.end_s > 2.5} == {"tap_out"}
    assert {each.gesture for each in verdicts if each.end_s < 2 or each.start_s > 2.5} == {"none"}


def test_a_run_of_nan_does_the_same_wherever_the_blocks_part(tap_model):
    samples = TAKE.samples.copy()
    samples[3400:3404] = np.nan
    assert gestures(tap_model, [samples[:3402], samples[3402:]]) == gestures(tap_model, samples) == LABELS[1:]


def test_a_motion_that_goes_on_and_on_gives_no_stream_of_events(tap_model):
    assert len(gestures(tap_model, act([1.5, *["tap_in"] * 7, 1.0]).samples)) <= 1


def test_a_model_is_refused_outside_its_range(tap_model):
    model = replace(tap_model, header=structs.replace(tap_model.header, carriers_hz=(10e9, 30e9)))
    with pytest.raises(RadardError, match="from 10 to 30 GHz"):
        Recogniser(model, replace(FORMAT, carrier_hz=60e9))
