import struct

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.stream import Gap, StreamFormat
from radard_drivers.wire.decoder import Decoder, WireSettings
from radard_drivers.wire.guess import guess_format, reads_well
from tests.rig.needs import data
from tests.rig.serial_board import SYNC, WIRES, as_counts, checked_frame, encode, wire_settings


def decoder(receivers=1, quadrature=True, **keys):
    return Decoder(WireSettings(**keys), StreamFormat(1000, 24e9, receivers, quadrature))


def decode(decoder, sent, chunk=400):
    """The counts that came through, and the gaps."""
    items = [
        item for first in range(0, len(sent), chunk) for item in decoder.feed(sent[first : first + chunk])
    ]
    blocks = [item.view(np.float32) * 32768 for item in items if not isinstance(item, Gap)]
    return np.concatenate(blocks or [np.empty((0, 2))]), [item for item in items if isinstance(item, Gap)]


def still_room(length=400, channels=2, seed=0):
    """Unsigned 12-bit counts with a little noise."""
    return (
        np.random.default_rng(seed)
        .normal(2048 - 300 * np.arange(channels), 3, (length, channels))
        .astype(int)
    )


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows).encode()


@pytest.mark.parametrize("wire", WIRES)
@given(chunk=st.integers(1, 500), receivers=st.integers(1, 2), seed=st.integers(0, 99))
def test_a_clean_stream_comes_through_however_it_is_cut(wire, chunk, receivers, seed):
    counts = still_room(120, 2 * receivers, seed)
    got, gaps = decode(decoder(receivers, **wire_settings(wire)), encode(counts, wire), chunk)
    assert gaps == []
    # A binary frame waits for the next one's sync bytes.
    np.testing.assert_array_equal(got, counts[:-1] if wire == "binary" else counts)


@pytest.mark.parametrize("take", ["taps/test/wiggle_2", "taps/test/double_tap_2", "passers-by/walking00"])
@pytest.mark.parametrize("gain", [1, 1 / 64])
def test_real_motion_makes_no_gap_and_only_rare_clicks_are_bridged(take, gain):
    counts = as_counts(gain * np.fromfile(data(f"{take}.sigmf-data"), "<c8"))
    got, gaps = decode(decoder(), encode(counts, "csv"), 4096)
    assert gaps == []
    assert len(got) >= len(counts) - 3
    assert np.mean(got != counts[: len(got)]) < 1e-3


@pytest.mark.parametrize(
    ("separator", "end"), [(", ", "\r\n"), (";", "\n\r"), ("\t", "\r"), (" ", ",\n\n# note\n")]
)
def test_csv_as_firmware_really_prints_it(separator, end):
    counts = still_room() - 2048
    got, gaps = decode(decoder(), lines(counts, separator, end))
    assert gaps == []
    np.testing.assert_array_equal(got, counts)


@pytest.mark.parametrize("level", [0, 512, 32768, 65000, -30000, 8_000_000])
def test_csv_takes_counts_of_any_size(level):
    counts = still_room() - 2048 + level
    np.testing.assert_array_equal(decode(decoder(), lines(counts))[0], counts)


def test_a_quiet_left_justified_converter_may_flicker():
    counts = np.full((400, 2), 32768)
    counts[50::70, 1] += 64
    assert decode(decoder(), lines(counts))[1] == []


def test_a_jump_that_stays_is_signal():
    counts = still_room()
    counts[200:] += 900
    np.testing.assert_array_equal(decode(decoder(), lines(counts), chunk=7)[0], counts)


@pytest.mark.parametrize(
    "damaged", [b"248,1748\n", b"2048,17\n", b"2048\n", b"2048,17482048,1748\n", b"20\xff8,1748\n"]
)
@pytest.mark.parametrize("row", [0, 5, 200])
def test_a_damaged_line_is_never_a_spike_and_any_loss_is_a_gap(damaged, row):
    counts = still_room()
    got, gaps = decode(decoder(), lines(counts[:row]) + damaged + lines(counts[row + 1 :]))
    assert sum(gap.lost_samples for gap in gaps) == len(counts) - len(got) <= 6
    assert np.abs(got - (2048, 1748)).max() < 20


def test_columns_are_picked_by_name():
    counts = still_room(channels=4)
    rows = [(q2, 7, number, i1, i2, q1) for number, (i1, q1, i2, q2) in enumerate(counts)]
    got, _ = decode(decoder(2, columns=("Q2", "skip", "counter", "i1", "i2", "q1")), lines(rows))
    np.testing.assert_array_equal(got, counts)


def test_a_one_channel_sensor_has_no_imaginary_part():
    counts = still_room(channels=1)
    got, _ = decode(decoder(quadrature=False), lines(counts))
    np.testing.assert_array_equal(got, np.column_stack([counts, 0 * counts]))


@pytest.mark.parametrize(
    "wrap", [lambda n: n, lambda n: n % 256, lambda n: n % 100, lambda n: (n + 128) % 256 - 128]
)
def test_a_counter_counts_the_loss_and_may_wrap(wrap):
    rows = [(wrap(number), *row) for number, row in enumerate(still_room())]
    sent = lines(rows[:60]) + b"battery ok\n" + lines(rows[60:150] + rows[157:])
    got, gaps = decode(decoder(columns=("counter", "i", "q")), sent)
    assert [gap.lost_samples for gap in gaps] == [7]
    assert len(got) == 393


@pytest.mark.parametrize(
    ("sample_type", "code", "zero", "full_scale"),
    [
        ("uint8", "u1", 128, 128),
        ("uint16", ">u2", 32768, 32768),
        ("int32", ">i4", 0, 2**31),
        ("float32", ">f4", 0, 1),
    ],
)
def test_a_binary_frame_as_the_settings_describe_it(sample_type, code, zero, full_scale):
    signal = np.round(np.exp(0.1j * np.arange(200)) * 100).astype(np.complex64) / 128
    words = (np.column_stack([signal.imag, signal.real]).astype(float) * full_scale + zero).astype(code)
    sent = b"".join(b"\x7e\x81H" + frame.tobytes() + b"TT" for frame in words.reshape(-1, 4, 2))
    layout = {"sample_type": sample_type, "byte_order": "big", "header_bytes": 1, "trailer_bytes": 2}
    got, gaps = decode(
        decoder(format="binary", sync="0x7E 0x81", columns=("q", "i"), samples_per_frame=4, **layout), sent
    )
    assert gaps == []
    np.testing.assert_array_equal(got.view(np.complex64)[:, 0] / 32768, signal[:-4])


def test_samples_that_look_like_the_sync_bytes_do_no_harm():
    counts = still_room() - 2048 + int.from_bytes(SYNC, "little")
    got, _ = decode(decoder(**wire_settings("binary")), encode(counts, "binary")[1:])
    np.testing.assert_array_equal(got, counts[1:-1])


@pytest.mark.parametrize(("wire", "lost"), [("binary", 1), ("framed", 10)])
def test_a_lost_byte_costs_one_frame(wire, lost):
    sent = encode(still_room(), wire)
    got, gaps = decode(decoder(**wire_settings(wire)), sent[:1000] + sent[1001:], chunk=4096)
    assert [gap.lost_samples for gap in gaps] == [lost]
    assert len(got) == 400 - lost - (wire == "binary")


def test_frame_numbers_wrap_and_a_restart_takes_no_stream_time():
    sent = encode(still_room(), "framed", 2**32 - 105) + encode(still_room(), "framed")
    got, gaps = decode(decoder(format="framed"), sent)
    assert (len(got), [gap.lost_samples for gap in gaps]) == (800, [0])


@pytest.mark.parametrize(
    ("keys", "sent", "words"),
    [
        ({}, encode(still_room(), "binary"), "wrong baud rate"),
        ({}, b"1,2,3,4\n" * 9, "'1,2,3,4' is not 2 numbers"),
        ({}, b"1" * 9000, "is not 2 numbers"),
        (wire_settings("binary"), lines(still_room()), "AA 55 do not come every 6 bytes"),
        ({"format": "framed"}, lines(still_room()) * 2, "checksum"),
        ({"format": "framed"}, encode(still_room(channels=4), "framed"), "hold 4 channels"),
        ({"format": "framed"}, checked_frame(struct.pack("<BBIhh", 2, 2, 0, 1, 1)), "version 2"),
        ({"format": "framed"}, checked_frame(struct.pack("<BBIh", 1, 2, 0, 1)), "middle of a sample"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_wrong_format_gives_no_samples_and_says_why(keys, sent, words):
    got, gaps = decode(decoder(**keys), sent)
    assert len(got) == 0
    assert words in gaps[0].reason


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"columns": ("i", "i")}, "each of i, q once"),
        ({"columns": ("i", "q", "time")}, '"skip"'),
        ({"format": "binary"}, "sync"),
        ({"format": "binary", "sync": "hello"}, "in hex"),
        ({"sync": "AA"}, 'format = "binary"'),
        ({"format": "framed", "columns": ("counter", "i", "q")}, "numbers its own"),
    ],
)
def test_wrong_settings_name_the_cure(keys, words):
    with pytest.raises(RadardError, match=words):
        decoder(**keys)


def test_a_jump_before_a_restart_does_not_make_the_restart_a_brief_loss():
    rows = np.column_stack([np.r_[1000:1100, 5:105], still_room(200)])
    rows[99, 1:] += 1000
    _, gaps = decode(decoder(columns=("counter", "i", "q")), lines(rows))
    assert [gap.lost_samples for gap in gaps] == [0]


@pytest.mark.parametrize(
    ("line", "scale"),
    [
        ("I:{i},Q:{q}", 1),
        ("t=17 Q={q} I={i}", 1),
        ("({i}, {q})", 1),
        ('{{"i": {i}, "q": {q}}}', 1),
        ("{i:.2f},{q:.2f}", 0.01),
        ("{i:.3f} V | {q:.3f} V", 0.001),
        ("{i:.3e},{q:.3e}", 1e-6),
    ],
)
@pytest.mark.parametrize("chunk", [7, 400, 40_000])
def test_lines_that_a_file_may_hold_are_read_from_a_wire_too(line, scale, chunk):
    values = still_room() * scale
    sent = "".join(line.format(i=i, q=q) + "\r\n" for i, q in values.tolist()).encode()
    port = decoder()
    got, _ = decode(port, b"v:1,rev:2\nboot\n" + sent, chunk)
    np.testing.assert_allclose(got[-380:], values[-380:], rtol=1e-6)
    assert np.abs(got / scale - (2048, 1748)).max() < 20
    got, gaps = decode(port, b"temp:25,hum:40\n" * 30 + sent, chunk)
    assert (len(got), sum(gap.lost_samples for gap in gaps)) == (400, 30)


def test_a_lost_digit_in_volts_is_mended():
    volts = (still_room() / 1000).round(3)
    volts[200, 0] = 2.48
    assert np.abs(decode(decoder(), lines(volts))[0] - (2.048, 1.748)).max() < 0.02


@pytest.mark.parametrize("wire", ["csv", "framed"])
def test_other_text_between_numbered_bursts_costs_nothing(wire):
    port = decoder(columns=("counter", "i", "q")) if wire == "csv" else decoder(format="framed")
    rows = np.column_stack([np.arange(400), still_room()])
    items = []
    for first in range(0, 400, 100):
        items += port.feed(encode(rows[first : first + 100, wire != "csv" :], wire, first))
        items += port.feed(b"battery ok\n\0"[: 11 + (wire != "csv")])
    assert [len(item) for item in items] == [100] * 4
    assert decode(port, b"battery ok\0\n" * 500)[1]


def test_frames_of_thousands_of_samples():
    counts = still_room(15_000)
    sent = b"".join(SYNC + frame.tobytes() for frame in counts.astype("<i2").reshape(-1, 2500, 2))
    settings = msgspec.convert(wire_settings("binary") | {"samples_per_frame": 2500}, WireSettings)
    got, gaps = decode(Decoder(settings, StreamFormat(1000, 24e9)), sent)
    assert gaps == []
    np.testing.assert_array_equal(got, counts[:-2500])


def test_a_time_stamp_is_not_guessed_to_be_a_channel():
    sent = lines(np.column_stack([52_000 + np.arange(400) // 2, still_room(channels=1)]))
    assert not reads_well(decoder(), sent)
    assert guess_format(sent) == 'format = "csv", receivers = 1, quadrature = false, columns = ["skip", "i"]'
