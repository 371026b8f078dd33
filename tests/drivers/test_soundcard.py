import tomllib

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import DeviceError, RadardError
from radard_drivers import cards
from radard_drivers.capture_process import CaptureProcess
from radard_drivers.resampler import Resampler
from radard_drivers.soundcard import SoundcardDriver, SoundcardSettings
from tests.rig.needs import ROOT
from tests.rig.sound_server import SoundServer

CARDS = [
    {"name": name}
    for name in ("USB Audio Device: - (hw:2,0)", "Twin: - (hw:3,0)", "Twin: - (hw:4,0)", "radar", "radar_2")
]


def driver(**keys):
    return SoundcardDriver(SoundcardSettings(**{"device": "radar", "carrier_hz": 24e9} | keys))


@pytest.fixture
def server(tmp_path, monkeypatch):
    with SoundServer(tmp_path) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.parametrize(
    ("wanted", "index"),
    [("usb audio", 0), ("USB Audio Device: -", 0), ("Twin: - (hw:4,0)", 2), ("RADAR", 3)],
)
def test_a_card_is_chosen_by_name_whatever_its_number(wanted, index):
    assert cards.choose_card(wanted, CARDS) is CARDS[index]


@pytest.mark.parametrize(
    ("wanted", "words"), [("twin", r"several .*hw:3,0.*hw:4,0"), ("hdmi", "radard devices")]
)
def test_an_unclear_name_is_refused(wanted, words):
    with pytest.raises(DeviceError, match=words):
        cards.choose_card(wanted, CARDS)


def test_a_card_that_is_absent_or_busy_is_not_replaced_by_its_twin():
    with pytest.raises(DeviceError, match="absent or in use"):
        cards.choose_card("Twin: - (hw:1,0)", [{"name": "Twin: - (hw:2,0)"}])


def test_twins_are_named_by_their_usb_sockets_even_while_one_is_busy(tmp_path, monkeypatch):
    def plugged(sockets, free):
        entries = [" 0 [PCH            ]: HDA-Intel - HDA Intel PCH\n  HDA Intel PCH at 0xf7f10000 irq 33\n"]
        for number, socket in enumerate(sockets, 1):
            entries.append(
                f" {number} [Device_{number}       ]: USB-Audio - USB Audio Device\n"
                f"    C-Media USB Audio Device at usb-0000:01:00.0-{socket}, full speed\n"
            )
        (tmp_path / "cards").write_text("".join(entries))
        return cards.locate([{"name": f"USB Audio Device: - (hw:{number},0)"} for number in free])

    monkeypatch.setattr(cards, "KERNEL_CARDS", tmp_path / "cards")
    listed = plugged(["1.2", "1.3"], free=[2])
    name = cards.lasting_name(listed[0], listed)
    assert name == "USB Audio Device: - (usb-0000:01:00.0-1.3)"
    with pytest.raises(DeviceError, match="twin, which is in use"):
        cards.choose_card("USB Audio Device", listed)
    assert "hw:1,0" in cards.choose_card(name, plugged(["1.3", "1.2"], free=[1, 2]))["name"]
    with pytest.raises(DeviceError, match="absent"):
        cards.choose_card(name, alone := plugged(["1.2"], free=[1]))
    assert cards.lasting_name(alone[0], alone) == "USB Audio Device: -"


def test_neither_the_example_nor_usb_audio_picks_a_webcam():
    listed = [
        {"name": "USB Sound Device: Audio (hw:1,0)"},
        {"name": "HD Pro Webcam C920: USB Audio (hw:2,0)"},
    ]
    example = tomllib.loads((ROOT / "systemd/cw25.toml").read_text())["sensor"][0]["device"]
    for wanted in (example, "USB Audio"):
        with pytest.raises(DeviceError, match="radard devices"):
            cards.choose_card(wanted, listed)
    for card in listed:
        assert cards.choose_card(cards.lasting_name(card, listed), listed) is card


@pytest.mark.parametrize(
    ("offered_hz", "wanted_hz", "chosen_hz"),
    [
        ({12800, 48000}, 12800, 48000),
        ({44100}, 12800, 44100),
        ({16000}, 12800, 16000),
        ({48000, 96000}, 96000, 96000),
    ],
)
def test_it_captures_at_a_rate_that_the_card_offers(server, monkeypatch, offered_hz, wanted_hz, chosen_hz):
    send, listed = CaptureProcess.send, CaptureProcess.cards

    # A sound server takes any rate, so the others are spoilt on their way to PortAudio.
    def send_spoilt(process, **order):
        refused = "rate_hz" in order and order["rate_hz"] not in offered_hz
        send(process, **order | ({"rate_hz": 1} if refused else {}))

    monkeypatch.setattr(CaptureProcess, "send", send_spoilt)
    monkeypatch.setattr(
        CaptureProcess, "cards", lambda p: ([listed(p)[0][0] | {"default_rate_hz": 16000}], [])
    )
    with driver(sample_rate=wanted_hz):
        assert f"float32le 2ch {chosen_hz}Hz" in server.pactl("list", "short", "source-outputs")


def test_a_mono_card_is_refused_for_i_and_q(server, monkeypatch):
    monkeypatch.setattr(CaptureProcess, "cards", lambda _: ([{"name": "radar", "max_input_channels": 1}], []))
    with pytest.raises(DeviceError, match="quadrature = false"):
        driver().open()


def test_the_capture_process_loads_no_package(server):
    with driver():
        [child] = [each for each in psutil.Process().children() if "radard_drivers.capture" in each.cmdline()]
        assert not [each.path for each in child.memory_maps() if "site-packages" in each.path]


@given(
    rates_hz=st.sampled_from([(48000, 12800), (44100, 12800), (8000, 12800), (96000, 96000), (48000, 22050)]),
    cuts=st.lists(st.integers(0, 9000), max_size=9),
)
def test_resampling_keeps_the_doppler_band_and_folds_nothing_into_it_however_it_is_cut(rates_hz, cuts):
    from_hz, to_hz = rates_hz
    turns = np.arange(9000) / from_hz
    wave = np.exp(2j * np.pi * 2000 * turns) + (to_hz < from_hz) * np.exp(2j * np.pi * (to_hz - 1000) * turns)
    resampler = Resampler(from_hz, to_hz, 2)
    blocks = np.split(wave.astype(np.complex64)[:, None].view(np.float32), sorted(cuts))
    tone = np.concatenate([resampler.feed(block) for block in blocks]) @ [1, 1j]
    np.testing.assert_allclose(
        tone / tone[0], np.exp(2j * np.pi * 2000 * np.arange(len(tone)) / to_hz), atol=5e-4
    )
    assert abs(tone[0]) == pytest.approx(1, abs=1e-3)
    assert 9000 / from_hz - len(tone) / to_hz < (0.002 if rates_hz == (48000, 12800) else 0.011)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"carrier_hz": None}, "carrier_hz"),
        ({"channels": (1, 1)}, "each of I, Q"),
        ({"receivers": 3}, "one or two"),
    ],
)
def test_wrong_settings_name_the_cure(keys, words):
    with pytest.raises(RadardError, match=words):
        driver(**keys)


@pytest.mark.realtime
@pytest.mark.parametrize(("channels", "sign", "delay_s"), [((), 1, 0.0), ((2, 1), -1, 0.2)])
def test_a_tone_comes_through_whole_with_left_as_i(server, channels, sign, delay_s):
    server.play(0.5 * np.exp(2j * np.pi * 300 * np.arange(30 * 48000) / 48000), 48000)
    card = driver(channels=channels)
    card.allow_delay(delay_s)
    with card:
        while not np.abs(card.read()).any():
            pass
        blocks = [card.read() for _ in range(8)][2:]
    tone = np.concatenate(blocks)[:, 0]
    np.testing.assert_allclose(tone[1:] / tone[:-1], np.exp(sign * 2j * np.pi * 300 / 12800), atol=1e-3)
    np.testing.assert_allclose(np.abs(tone), 0.5, atol=0.01)
    assert len(tone) > 6 * 12800 * delay_s * 0.7


@pytest.mark.realtime
def test_a_lost_card_is_an_error_and_opens_again(server):
    card = driver()
    with card:
        server.stop()
        with pytest.raises(DeviceError):
            list(iter(lambda: card.read() is None, True))
    server.start()
    with card:
        assert card.read().shape[1] == 1
