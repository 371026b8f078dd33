import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.recordings.reader import ReadOptions, open_recording
from tests.rig.echoes import act, spaced

COUNT = 2500
IQ = np.random.default_rng(0).integers(-900, 900, (COUNT, 2))
SIGNAL = IQ @ [1, 1j]


def read(folder, text, **options):
    path = folder / "take.CSV"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_recording(path, ReadOptions(**{"carrier_hz": 24e9} | options))


def lines(row, keep=range(COUNT)):
    return "".join(row(n, *IQ[n].tolist()) + "\n" for n in keep)


def assert_same_but_for_level(recording, expected=SIGNAL):
    def shape(signal):
        return (signal - signal.mean()) / signal.std()

    np.testing.assert_allclose(shape(recording.samples[:][:, 0]), shape(expected), atol=1e-5)


def comma(text):
    return text.replace(".", ",")


PLAIN = lines(lambda n, i, q: f"{i},{q}")
WITHOUT_TIME = {
    "plain": PLAIN,
    "windows": "\ufeffI,Q\r\n" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "aligned": "# i q\n" + lines(lambda n, i, q: f"{i:8.1f} {q:8.1f}"),
    "titles": "Radar log 2\nSaved 3/4/2026, 10:15\n\nI;Q\n" + PLAIN.replace(",", ";"),
    "excel hint": "sep=|\n" + PLAIN.replace(",", "|"),
    "empty rows and margins": lines(lambda n, i, q: f",{i},{q},," + "\n,,,,\n" * (n % 7 == 0)),
    "quoted decimal commas": lines(lambda n, i, q: comma(f'"{i / 1e3}","{q / 1e3}"')),
    "decimal commas": lines(lambda n, i, q: comma(f"{i / 1e3};{q / 1e3}")),
    "decimal commas and spaces": lines(lambda n, i, q: comma(f"{i / 1e3:.3f} {q / 1e3:.3f}")),
    "exponents": lines(lambda n, i, q: f"{i / 1e6:E}\t{q / 1e6:E}"),
    "unsigned": lines(lambda n, i, q: f"{i + 32768}, {q + 32768}"),
    "thousands": lines(lambda n, i, q: f"{i * 7.5:,.1f}\t{q * 7.5:,.1f}"),
    "typeset": lines(lambda n, i, q: f"{i * 9:_};{q * 9:_}").replace("_", "\xa0").replace("-", "\u2212"),
    "wrapping counter": lines(lambda n, i, q: f"{n % 256},{i},{q}"),
    "q first": "adc_q,temperature,adc_i\n" + lines(lambda n, i, q: f"{q},{20 + n % 3},{i}"),
    "remarks": "i,q,note\n" + lines(lambda n, i, q: f"{i},{q}," + "wave" * (n == 40)),
    "a setting": lines(lambda n, i, q: f"desk,{i},{q},3"),
    "restart": "i,q\n" + lines(lambda n, i, q: "i,q\n# again\n" * (n == 99) + f"{i},{q}"),
    "half lines": "7\n" + PLAIN + "31",
    "totals": PLAIN + "\nMean,3,4\n",
    "arduino plotter": lines(lambda n, i, q: f"Q:{q},I:{i}"),
    "tuples": lines(lambda n, i, q: f"({i}, {q})"),
    "lists": "[\n" + lines(lambda n, i, q: f"  [{i}, {q}],") + "]",
    "json": lines(lambda n, i, q: f'{{"q": {q}, "i": {i}}}'),
    "printed bytes": lines(lambda n, i, q: repr(f"{i},{q}\r\n".encode())),
    "volts": lines(lambda n, i, q: f"{2.5 + i / 1e3:.3f} V, {2.5 + q / 1e3:.3f} V"),
    "named millivolts": lines(lambda n, i, q: f"I = {i}mV Q = {q}mV"),
    "volts and decimal commas": lines(lambda n, i, q: comma(f"{i / 1e3} V;{q / 1e3} V")),
    "tagged": lines(lambda n, i, q: f"RX {i},{q}"),
    "boot noise": b"\xff\xfe\0r\x1b[0m\x9c\nrst:0x1 (POWERON),boot:0x13\n" * 300 + PLAIN.encode() + b"\xf8\0",
    "long farewell": PLAIN + "closing port 3\n" * 99,
    "title in another encoding": ("Meßwerte\n" + PLAIN).encode("cp1252"),
    "chatter": lines(lambda n, i, q: "battery 3.7 V\n" * (n % 20 == 3) + f"{i},{q}"),
    "named chatter": lines(lambda n, i, q: "temp:25,hum:40\n" * (n % 20 == 3) + f"I:{i},Q:{q}"),
}
WITH_TIME = {
    "seconds": lines(lambda n, i, q: f"{n / 2000},{i},{q}"),
    "rounded": "t;i;q\n" + lines(lambda n, i, q: comma(f"{n // 2 / 1000:.3f};{i};{q}")),
    "epoch": lines(lambda n, i, q: f"{i},{q},{1.7e9 + n / 2000:.4f}"),
    "micros": "n,micros,a,b\n" + lines(lambda n, i, q: f"{n},{n * 500},{i},{q}"),
    "units row": "Time,Channel A,Channel B\n(ms),(mV),(mV)\n" + lines(lambda n, i, q: f"{n / 2},{i},{q}"),
    "iso": lines(
        lambda n, i, q: f"{np.datetime64('2026-01-01T23:59:59.5') + np.timedelta64(n * 500, 'us')},{i},{q}"
    ),
    "arduino monitor": lines(lambda n, i, q: f"10:15:{n // 64 * 0.032:06.3f} -> {i},{q}"),
    "terminal": "10:14:59.000 > Q,I\n" + lines(lambda n, i, q: f"10:15:{n // 64 * 0.032:06.3f} > {q},{i}"),
    "brackets": lines(lambda n, i, q: f"[2026-01-01 10:15:{n // 64 * 0.032:06.3f}] {i} {q}"),
    "logging": lines(
        lambda n, i, q: comma(f"2026-01-01 10:15:{n // 64 * 0.032:06.3f}") + f" - INFO - {i},{q}"
    ),
    "uptime": lines(lambda n, i, q: f"[{n // 64 * 0.032:10.6f}] I:{i},Q:{q}"),
    "batches": lines(lambda n, i, q: f"{1.7e9 + n // 64 * 0.032 + n % 64 * 4e-5:.6f},{i},{q}"),
    "epoch milliseconds": lines(lambda n, i, q: f"{1_700_000_000_000 + n // 64 * 32},{i},{q}"),
}


@pytest.mark.parametrize("form", WITHOUT_TIME)
def test_tables_as_they_are_saved(tmp_path, form):
    recording = read(tmp_path, WITHOUT_TIME[form], rate_hz=2000)
    assert_same_but_for_level(recording)
    assert recording.breaks == ()
    assert np.abs(recording.samples[:].view("f4")).max() <= 1


@pytest.mark.parametrize("form", WITH_TIME)
def test_a_time_column_gives_the_rate(tmp_path, form):
    recording = read(tmp_path, WITH_TIME[form])
    assert_same_but_for_level(recording)
    assert (recording.format.sample_rate_hz, recording.breaks) == (2000, ())


@pytest.mark.parametrize(("stamp", "options"), [(lambda n: n / 2000, {}), (int, {"rate_hz": 2000})])
def test_a_jump_in_time_is_a_break(tmp_path, stamp, options):
    text = lines(lambda n, i, q: f"{stamp(n)},{i},{q}", [*range(700), *range(1500, COUNT)])
    recording = read(tmp_path, text, **options)
    assert (recording.format.sample_rate_hz, recording.breaks) == (2000, (700,))


@pytest.mark.parametrize(
    ("row", "options"),
    [
        (lambda n, i, q: f"{i}", {}),
        (lambda n, i, q: comma(f"{i / 1e3}"), {}),
        (lambda n, i, q: comma(f"{2.5 + i / 1e4:.4f}"), {"decimal": ","}),
        (lambda n, i, q: f"{i},{i}", {}),
        (lambda n, i, q: f"512,{i}", {}),
        (lambda n, i, q: f"{q},{i}", {"columns": ("2",)}),
    ],
)
def test_one_channel(tmp_path, row, options):
    recording = read(tmp_path, lines(row), rate_hz=2000, **options)
    assert not recording.format.quadrature
    assert_same_but_for_level(recording, SIGNAL.real)


def test_columns_by_name_or_number_and_two_receivers(tmp_path):
    text = "i1,i2,q1,q2\n" + lines(lambda n, i, q: f"{i},{q},{q},{-i}")
    both = read(tmp_path, text, rate_hz=2000)
    assert both.format.receivers == 2
    assert_same_but_for_level(both)
    assert_same_but_for_level(read(tmp_path, text, rate_hz=2000, columns=("I2", "4")), SIGNAL * -1j)


REFUSED = {
    "--rate": (lines(lambda n, i, q: f"{n},{i},{q}"), {"rate_hz": None}),
    "--carrier": (PLAIN, {"carrier_hz": None}),
    "columns 1 to 3.*--columns": (lines(lambda n, i, q: f"{i},{q},{i * q}"), {}),
    "columns 1 to 2.*--columns": (lines(lambda n, i, q: f"{i},{q:#x}"), {}),
    "no single column 'z'.*1 'i', 2 'q'": ("i,q\n" + PLAIN, {"columns": ("i", "z")}),
    "one number or two.*--decimal": (lines(lambda n, i, q: comma(f"{2.5 + i / 1e4:.4f}")), {}),
    "thousands.*--decimal": (lines(lambda n, i, q: f"{i + 1000:,};{q + 1000:,}"), {}),
    "line 41 has 'NaN'": (lines(lambda n, i, q: f"{i},{'NaN' if n == 40 else q}"), {}),
    "line 21 has nothing": (lines(lambda n, i, q: f"{i},{'' if n % 21 == 20 else q}"), {}),
    "line 21 has 3 values": (lines(lambda n, i, q: f"{i},{q}" + ",5" * (n % 21 == 20)), {}),
    "backwards": ("time,i,q\n" + lines(lambda n, i, q: f"{-n / 2000},{i},{q}"), {}),
    "not UTF-8": (PLAIN.encode("utf-16"), {}),
    "binary samples, save them as WAV": (IQ.astype("<i2").tobytes(), {}),
    "binary": (np.random.default_rng(0).bytes(300_000), {}),
    "no rows": ("i,q\n", {}),
    "empty": ("", {}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, cause):
    text, options = REFUSED[cause]
    with pytest.raises(RadardError, match=cause):
        read(tmp_path, text, **{"rate_hz": 2000} | options)


@pytest.mark.parametrize("damaged", ["41", "41,", "433,62467,573", "4\ufffd3,621"])
def test_a_damaged_line_is_one_lost_sample(tmp_path, damaged, caplog):
    recording = read(tmp_path, lines(lambda n, i, q: damaged if n == 40 else f"{i},{q}"), rate_hz=2000)
    assert_same_but_for_level(recording, np.delete(SIGNAL, 40))
    assert [(index, gap.lost_samples) for index, gap in recording.gaps] == [(40, 1)]
    assert "line 41" in caplog.text


def arrivals_s(seed, batch_s, lost):
    """When a computer gets 40 s of lines at 1 kHz: in uneven batches, and once after a stall."""
    rng = np.random.default_rng(seed)
    taken_s = np.delete(np.arange(40_000) / 1000, lost)
    reads_s = np.cumsum(batch_s * rng.uniform(0.7, 1.3, round(50 / batch_s)))
    reads_s = reads_s[(reads_s < 8) | (reads_s > 8 + rng.uniform(0.2, 3))]
    times_s = reads_s[np.searchsorted(reads_s, taken_s)]
    spacing_s = np.arange(len(times_s)) * 4e-5
    return np.maximum.accumulate(times_s - spacing_s) + spacing_s


@pytest.mark.parametrize("batch_s", [0.002, 0.016, 0.032, 0.1])
@pytest.mark.parametrize("rate_hz", [None, 1004])
@pytest.mark.parametrize("seed", range(3))
def test_arrival_times_make_a_break_only_where_samples_are_missing(tmp_path, batch_s, rate_hz, seed):
    for lost in (range(0), range(25_000, 25_400)):
        times_s = 1.7e9 + arrivals_s(seed, batch_s, lost)
        np.save(tmp_path / "a.npy", np.column_stack([times_s, np.resize(IQ, (len(times_s), 2))]))
        recording = open_recording(tmp_path / "a.npy", ReadOptions(rate_hz, 24e9))
        assert recording.format.sample_rate_hz == pytest.approx(rate_hz or 1000, rel=2e-3)
        assert recording.breaks == pytest.approx(tuple(lost[:1]), abs=1300 * batch_s)


def test_stamps_of_whole_seconds_make_no_break(tmp_path):
    recording = read(tmp_path, lines(lambda n, i, q: f"10:15:{(n + 70) // 200:02} {i},{q}"))
    assert (recording.format.sample_rate_hz, recording.breaks) == (200, ())


@pytest.mark.parametrize(("name", "options"), [("micros", {}), ("time_us", {"rate_hz": 2000})])
def test_a_board_that_samples_in_blocks_has_a_break_after_each(tmp_path, name, options):
    text = f"{name},i,q\n" + lines(lambda n, i, q: f"{n * 500 + n // 250 * 50_000},{i},{q}")
    recording = read(tmp_path, text, **options)
    assert (recording.format.sample_rate_hz, recording.breaks) == (2000, tuple(range(250, COUNT, 250)))


def test_a_long_file_is_read_whole(tmp_path):
    assert_same_but_for_level(read(tmp_path, PLAIN * 9 + "end", rate_hz=2000), np.tile(SIGNAL, 9))


CELLS = st.sampled_from(["1", "2", "3", "-4", "0.5", "1,5", "1e999", "", "t", "i", "q", '"', "#", "10:15:00"])


@settings(max_examples=200)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=6), st.sampled_from(",;\t "), st.booleans())
def test_any_text_is_read_or_refused(tmp_path_factory, rows, separator, rate_given):
    text = "\n".join(separator.join(row) for row in rows)
    try:
        recording = read(tmp_path_factory.getbasetemp(), text, rate_hz=2000 if rate_given else None)
    except RadardError:
        return
    assert 0 < len(recording.samples) <= len(rows)
    assert np.isfinite(recording.samples[:]).all()


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("micros", lambda n: (2**32 - 10**6 + 1000 * n) % 2**32),
        ("micros", lambda n: (2**31 - 10**6 + 1000 * n + 2**31) % 2**32 - 2**31),
        ("millis", lambda n: (65000 + n) % 2**16),
        ("time_s", lambda n: (2**32 - 10**6 + 1000 * n) % 2**32 / 1e6),
    ],
)
def test_a_clock_that_overflows_makes_no_break(tmp_path, name, clock):
    recording = read(tmp_path, f"{name},I,Q\n" + lines(lambda n, i, q: f"{clock(n)},{i},{q}"))
    assert (recording.format.sample_rate_hz, recording.breaks) == (1000, ())


@pytest.mark.parametrize(
    "text",
    [
        "Channel A,Channel B\n(V),(mV)\n" + lines(lambda n, i, q: f"{i / 1e3},{q}"),
        "I [\N{MICRO SIGN}V],Q_mV\n" + lines(lambda n, i, q: f"{i * 1000},{q}"),
        lines(lambda n, i, q: ", ".join(f"{x} mV" if abs(x) < 500 else f"{x / 1e3} V" for x in (i, q))),
    ],
    ids=["row of units", "in the names", "in each cell"],
)
def test_channels_in_different_units_are_brought_to_one(tmp_path, text):
    assert_same_but_for_level(read(tmp_path, text, rate_hz=1000))


WAVE = np.rint(2000 + 900 * np.exp(2j * np.pi * 0.013 * np.arange(1280)).view(float).reshape(-1, 2)).astype(
    int
)
BLOCK_STYLES = {
    "banners": lambda name, values: (
        f"--- {name} raw samples (128) ---\n\r"
        + "".join(" ".join(map(str, row)) + " \n\r" for row in values.reshape(-1, 16))
    ),
    "json": lambda name, values: f'{{"{name}":{values.tolist()}}}\r\n{{"speed":0.4}}\r\n',
    "a value a line": lambda name, values: f"{name} data\n" + "".join(f"{value}\n" for value in values),
}


def in_blocks(style, blocks):
    return [style(name, block[:, side]) for block in blocks for side, name in enumerate("IQ")]


@given(style=st.sampled_from(list(BLOCK_STYLES)), lost=st.none() | st.integers(2, 17))
def test_blocks_of_i_and_q_are_paired_and_a_lost_half_is_a_break(tmp_path_factory, style, lost):
    parts = in_blocks(BLOCK_STYLES[style], blocks := list(WAVE.reshape(-1, 128, 2)))
    if lost:
        del parts[lost], blocks[lost // 2]
    recording = read(tmp_path_factory.mktemp("blocks"), "boot v1.2\n" + "".join(parts), rate_hz=1000)
    assert_same_but_for_level(recording, np.concatenate(blocks) @ [1, 1j])
    assert recording.breaks == ((128 * (lost // 2),) if lost else ())


def test_i_and_q_on_lines_of_their_own_are_paired(tmp_path):
    assert_same_but_for_level(read(tmp_path, lines(lambda n, i, q: f"I: {i}\nQ: {q}"), rate_hz=1000))


def test_blocks_with_pauses_between_them_are_not_joined(tmp_path):
    parts = in_blocks(BLOCK_STYLES["json"], WAVE.reshape(-1, 32, 2)[::2])
    assert len(read(tmp_path, "".join(parts), rate_hz=1000).breaks) == 19


@pytest.mark.parametrize("values", [WAVE[:, 0], WAVE])
@pytest.mark.parametrize("columns", [(), ("1", "2")])
def test_samples_that_run_along_rows_are_refused(tmp_path, values, columns):
    text = "".join(" ".join(map(str, row)) + "\n" for row in values.reshape(-1, 16))
    with pytest.raises(RadardError, match="run along its rows"):
        read(tmp_path, text, rate_hz=1000, columns=columns)


def test_i_and_q_at_scales_that_no_unit_explains_are_balanced(tmp_path):
    taps = act(spaced(["tap_in", "tap_out"] * 2)).samples[:, 0]
    text = "".join(f"{value.real:.6f},{1000 * value.imag:.3f}\n" for value in taps)
    samples = read(tmp_path, text, rate_hz=2000).samples[:][:, 0]
    assert samples.real.std() / samples.imag.std() == pytest.approx(
        taps.real.std() / taps.imag.std(), rel=0.1
    )
