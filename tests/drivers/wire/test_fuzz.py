"""Seeded damage to each wire format: no crash, no hang, no spike, no false gesture."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.events import Gesture
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.stream import Gap, StreamFormat
from radard_drivers.wire.decoder import Decoder, WireSettings
from tests.rig.serial_board import SYNC, WIRES, encode, wire_settings

pytestmark = pytest.mark.filterwarnings("error")

FORMAT = StreamFormat(1000, 60.5e9)
NOISE_COUNTS = 4
LAYOUTS = [
    *map(wire_settings, WIRES),
    {"columns": ("counter", "i", "q")},
    wire_settings("binary") | {"sample_type": "float32", "columns": ("counter", "i", "q")},
]


def damage(sent, rng, faults):
    sent = bytearray(sent)
    for at in sorted(rng.integers(0, len(sent) - 1000, faults).tolist(), reverse=True):
        length = int(rng.choice([1, 1, 2, 7, 60]))
        match rng.integers(5):
            case 0:
                del sent[at : at + length]
            case 1:
                sent[at] ^= 1 << int(rng.integers(8))
            case 2:
                sent[at:at] = rng.bytes(length)
            case 3:
                sent[at : at + length] = rng.bytes(length)
            case 4:
                sent[at:at] = sent[at : at + length]
    return bytes(sent)


def damaged_still_room(wire, level, seed):
    rng = np.random.default_rng(seed)
    counts = rng.normal(level, NOISE_COUNTS, (30_000, 2)).astype(int)
    sent = damage(encode(counts, wire), rng, faults=int(rng.choice([15, 200])))
    decoder = Decoder(WireSettings(**wire_settings(wire)), FORMAT)
    cuts = np.cumsum(rng.integers(1, 1200, len(sent) // 500))
    return [item for a, b in zip([0, *cuts], [*cuts, None], strict=True) for item in decoder.feed(sent[a:b])]


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize(("seed", "level"), list(enumerate([0, 512, 2048, 20000, -9000])))
def test_damage_becomes_gaps_and_the_stream_recovers(wire, seed, level):
    items = damaged_still_room(wire, level, seed)
    counts = np.concatenate([item for item in items if not isinstance(item, Gap)]).view(np.float32) * 32768
    lost = sum(item.lost_samples for item in items if isinstance(item, Gap))
    assert np.abs(counts - level).max() < (6 if wire == "framed" else 20) * NOISE_COUNTS
    assert len(counts) > 27_000
    assert lost > 0
    assert len(counts) + lost == pytest.approx(30_000, abs=30 if wire == "framed" else 600)


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("seed", range(5, 9))
def test_damage_makes_no_gesture(wire, seed):
    recogniser = Recogniser(load_model("taps"), FORMAT, sensitivity=1.0)
    findings = [each for item in damaged_still_room(wire, 2048, seed) for each in recogniser.feed(item)]
    assert [each for each in findings if isinstance(each, Gesture)] == []


@pytest.mark.parametrize("keys", LAYOUTS, ids=str)
@given(
    st.lists(
        st.binary(max_size=12) | st.sampled_from([SYNC, b"\0", b"\n", b"12,34\n", b"-", b","]), max_size=200
    )
)
def test_any_bytes_give_finite_samples_or_gaps(keys, chunks):
    decoder = Decoder(WireSettings(**keys), FORMAT)
    for item in (item for chunk in chunks for item in decoder.feed(chunk)):
        assert item.lost_samples >= 0 if isinstance(item, Gap) else np.isfinite(item).all()


def test_random_floats_in_good_frames_are_survived():
    rng = np.random.default_rng(0)
    decoder = Decoder(WireSettings(**LAYOUTS[-1]), FORMAT)
    items = [item for _ in range(2000) for item in decoder.feed(SYNC + rng.bytes(12))]
    assert all(0 <= item.lost_samples < 5000 for item in items if isinstance(item, Gap))
    assert all(np.isfinite(item).all() for item in items if not isinstance(item, Gap))


@pytest.mark.parametrize("keys", LAYOUTS, ids=str)
@pytest.mark.parametrize("pattern", [b"7", b" ", b"1 ", b"\n", b"\0", b"\xff", SYNC + b"x"], ids=repr)
def test_endless_junk_is_not_kept(keys, pattern):
    decoder = Decoder(WireSettings(**keys), FORMAT)
    for _ in range(8):
        decoder.feed(pattern * 4000)
    assert len(pickle.dumps(decoder)) < 10_000
