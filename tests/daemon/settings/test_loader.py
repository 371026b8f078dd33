import contextlib
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.daemon.settings import SettingsError, load_settings
from radard.recordings.sigmf import write_sigmf
from radard.stream import StreamFormat
from tests.rig.daemon import as_toml
from tests.rig.needs import radard
from tests.rig.toy_gestures import FORMAT, perform

CONTRACT = """
[[sensor]]
name = "Küche"
driver = "serial"
device = "/dev/serial/by-id/usb-example"
format = "csv"
sample_rate = 1000
carrier_hz = 60.5e9
receivers = 1
model = "taps"

[zmq]
bind = "tcp://127.0.0.1:5556"
"""
CARD = {"name": "desk", "profile": "cw25", "device": "USB"}


def load(folder, content):
    path = folder / "radard.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(path)


def test_the_documented_keys(tmp_path):
    sensor = load(tmp_path, CONTRACT).sensor(None)
    assert (sensor.name, sensor.common.model, sensor.format) == ("Küche", "taps", StreamFormat(1000, 60.5e9))
    assert sensor.folder == tmp_path / "radard-state" / "Küche"


@pytest.mark.parametrize(("typed", "name"), [("Ku\u0308che", "Küche"), ("रसोई",) * 2, ("Ann's desk 2",) * 2])
def test_names_in_any_script(tmp_path, typed, name):
    assert load(tmp_path, as_toml([CARD | {"name": typed}])).sensor(name).folder.name == name


def test_a_file_as_windows_saves_it(tmp_path):
    assert load(tmp_path, CONTRACT.replace("\n", "\r\n").encode("utf-8-sig")) == load(tmp_path, CONTRACT)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(SettingsError, match="not UTF-8"):
        load(tmp_path, CONTRACT.encode(encoding))


@pytest.mark.parametrize(
    ("profile", "driver", "carrier_hz", "receivers", "model"),
    [("cw25", "soundcard", 25e9, 1, "hand"), ("dual58", "serial", 5.8e9, 2, "shapes")],
)
def test_profiles(tmp_path, profile, driver, carrier_hz, receivers, model):
    real = {"name": "real", "profile": profile, "device": "/dev/example"}
    simulated = {"name": "simulated", "profile": profile, "driver": "simulate"}
    sensors = load(tmp_path, as_toml([real, simulated])).sensors
    assert [sensor.common.driver for sensor in sensors] == [driver, "simulate"]
    for sensor in sensors:
        assert (sensor.format.carrier_hz, sensor.format.receivers) == (carrier_hz, receivers)
        assert sensor.common.model == model


def test_paths_are_taken_from_the_settings_file(tmp_path):
    write_sigmf(tmp_path / "take", perform([]))
    table = {
        "name": "a",
        "profile": "cw25",
        "driver": "replay",
        "path": "take.sigmf-meta",
        "model": "my.model",
    }
    sensor = load(tmp_path, as_toml([table], service={"state_folder": "kept"})).sensor("a")
    assert sensor.format == FORMAT
    assert (sensor.common.model, sensor.folder) == (str(tmp_path / "my.model"), tmp_path / "kept" / "a")


def test_swaps(tmp_path):
    table = {"name": "a", "profile": "dual58", "device": "/dev/x", "swap_iq": True, "swap_receivers": True}
    swapped = load(tmp_path, as_toml([table])).sensor(None).orient(np.array([[1 + 2j, 3 + 4j]], np.complex64))
    assert swapped.tolist() == [[4 + 3j, 2 + 1j]]
    assert swapped.dtype == np.complex64


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            as_toml([CARD | {"sensitivty": 1}]),
            "sensor 'desk': unknown key 'sensitivty'; did you mean 'sensitivity'",
        ),
        (as_toml([CARD | {"Carrier": 1}]), "did you mean 'carrier_hz'"),
        (as_toml([CARD | {"baud": 9600}]), "unknown key 'baud'"),
        (as_toml([{"name": "a", "profil": "cw25"}]), "did you mean 'profile'"),
        (as_toml([{"name": "a"}]), "give a profile"),
        (as_toml([{"name": "a", "profile": "cw25"}]), "'device' is missing"),
        (as_toml([CARD | {"profile": "cw24"}]), "did you mean 'cw25'"),
        (as_toml([CARD | {"driver": "soundcart"}]), "did you mean 'soundcard'"),
        (
            as_toml([CARD | {"profile": "dual58", "format": "CSV"}]),
            "format: 'CSV' is unknown; did you mean 'csv'",
        ),
        (as_toml([CARD | {"sensitivity": "high"}]), "sensitivity: expected a number"),
        (as_toml([CARD | {"sensitivity": 7}]), "<= 1"),
        (as_toml([CARD]) + "sensitivity = nan", "sensitivity"),
        (as_toml([CARD | {"carrier_hz": 24}]), "give it in hertz"),
        (as_toml([CARD | {"swap_receivers": True}]), "needs two receivers"),
        (as_toml([CARD | {"swap_iq": True, "quadrature": False}]), "no Q to swap"),
        (as_toml([CARD, CARD | {"name": "DESK"}]), "another sensor has this name"),
        *((as_toml([CARD | {"name": name}]), "name takes") for name in ("", "..", "a/b", "a+", "a#", "a\n")),
        (as_toml([CARD], zmq={"bnd": "x"}), "zmq: unknown key 'bnd'; did you mean 'bind'"),
        (as_toml([CARD], zqm={}), "did you mean 'zmq'"),
        (as_toml([CARD], zmq={"bind": "5556"}), "not an address"),
        *(
            (as_toml([CARD], zmq={"bind": f"tcp://{host}:5556"}), "radard keygen")
            for host in ("*", "0.0.0.0", "[::]", "eth0", "192.0.2.1")
        ),
        (as_toml([CARD], zmq={"secret_key_file": "k"}), "needs allowed_clients"),
        ("version = 2\nnew_key = 1", "upgrade"),
        ("[sensor]\nname = 'a'", "double brackets"),
        ("", r"1 to 64 \[\[sensor"),
        ("name = desk", "not valid TOML.*line 1"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("a." * 48_000 + "a=1", "nested too deeply", id="dotted"),
        pytest.param("[" + "'a' . \"b\"." * 9000 + "a]", "nested too deeply", id="quoted"),
        pytest.param("".join(f"[a{n}]\n" for n in range(60_000)), "dots and brackets", id="tables"),
        (as_toml([CARD | {"dial_gesture": "snap", "quadrature": False}]), "dial needs both I and Q"),
        (as_toml([CARD | {"dial_gesture": "snap", "arming_gesture": "snap"}]), "give dial_gesture another"),
        (
            as_toml([CARD], action=[{"gesture": "a", "sensor": "dusk", "command": ["true"]}]),
            "no sensor 'dusk'",
        ),
        pytest.param("#" * 2_000_000, "over 1 MB", id="huge"),
    ],
    ids=lambda value: value[-24:],
)
def test_mistakes_are_named(tmp_path, content, words):
    with pytest.raises(SettingsError, match=words):
        load(tmp_path, content)


def test_a_password_typed_into_the_settings_is_not_repeated(tmp_path):
    with pytest.raises(SettingsError, match="password_file") as refusal:
        load(tmp_path, as_toml([CARD], mqtt={"host": "localhost", "node": "a", "password": "hunter2"}))
    assert "hunter2" not in str(refusal.value)


SCALARS = st.booleans() | st.integers(-5, 10**6) | st.floats(-1, 1e12) | st.text(max_size=8)
KEYS = [
    "name",
    "driver",
    "profile",
    "model",
    "device",
    "sample_rate",
    "gestures",
    "columns",
    "sync",
    "receivers",
]


@given(st.dictionaries(st.sampled_from(KEYS), SCALARS | st.lists(SCALARS, max_size=2), max_size=2))
def test_any_values_load_or_are_refused(tmp_path_factory, changes):
    with contextlib.suppress(SettingsError):
        settings = load(tmp_path_factory.mktemp("any"), as_toml([CARD | {"profile": "dual58"} | changes]))
        assert settings.sensors[0].folder.resolve().parent == settings.state_folder


def test_a_name_that_the_locale_cannot_spell_is_refused(tmp_path):
    (config := tmp_path / "radard.toml").write_text(CONTRACT, encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "use a UTF-8 locale" in radard("check", "--config", config, env=ascii_only, check=False).stderr
