"""A new settings file, with each key explained and the optional ones commented out."""

import json
from collections.abc import Mapping
from typing import Any

from radard.daemon.outputs.zeromq.settings import DEFAULT_ADDRESS
from radard.daemon.settings.loader import SETTINGS_VERSION
from radard.daemon.settings.sensor import PROFILES
from radard.driver import find_driver

# The key, its default or an example (None to leave it out unless it is set), and its meaning.
SENSOR_KEYS: tuple[tuple[str, Any, str], ...] = (
    ("name", None, "names the sensor in topics and in Home Assistant"),
    ("profile", None, "fills in the defaults of one kind of sensor"),
    ("driver", None, "sonar, a121, kld7, soundcard, serial, replay or simulate"),
    ("device", None, "from `radard devices`"),
    ("output_device", None, "the speaker that plays the tone"),
    ("tone_hz", 20000, "the tone; without this, the best of 18 to 21 kHz is measured at each start"),
    ("carrier_hz", None, "the radar's frequency"),
    ("sample_rate", None, "samples a second; `radard doctor` measures it"),
    ("receivers", 1, "1 or 2"),
    ("quadrature", True, "false for a one-channel sensor, which cannot tell toward from away"),
    ("format", "csv", "csv, binary or framed; see docs/wire-formats.md"),
    ("baud", 115200, "the same as the board's"),
    ("model", None, "a name from `radard models`, or a file; what you teach is added to it"),
    ("swap_iq", False, "true if `radard doctor` says that I and Q are swapped"),
    ("swap_receivers", False, "true if left and right are mirrored"),
    ("sensitivity", 0.5, "0 to 1; higher misses fewer gestures, and risks more false ones"),
    ("keep_clips", False, "keep short recordings of recent events, for `radard clips`"),
)

TEMPLATE = """\
# Settings for radard; docs/settings.md lists every key.
# After a change, run `radard check`, and `radard reload` if the daemon is running.
version = {version}

[[sensor]]  # one such table for each sensor
{sensor}

# Short sounds for heard, armed, nearly and not now. For actions too, see docs/actions.md.
# [feedback]
# sounds = true

[zmq]
bind = "{address}"  # only this machine can subscribe

# For Home Assistant; see docs/home-assistant.md.
# [mqtt]
# host = "homeassistant.local"
# node = "living-room"
"""


def settings_text(sensor: Mapping[str, Any]) -> str:
    known = {**PROFILES.get(sensor.get("profile", ""), {}), **sensor}
    driver = find_driver(known["driver"])
    known.setdefault("model", driver.default_model)
    unrelated = {
        *(() if known["driver"] == "serial" else ("format", "baud")),
        *(() if known["driver"] == "sonar" else ("tone_hz",)),
        *(() if driver.analogue else ("receivers", "quadrature", "swap_iq")),
        *(() if known.get("receivers") == 2 else ("swap_receivers",)),
        *(() if known.get("quadrature", True) else ("swap_iq", "model")),
    }
    rows = []
    for key, default, meaning in SENSOR_KEYS:
        if key in sensor:
            rows.append((f"{key} = {_toml(sensor[key])}", meaning))
        elif key not in unrelated and (value := known.get(key, default)) is not None:
            rows.append((f"# {key} = {_toml(value)}", meaning))
    lines = "\n".join(f"{setting:<26}  # {meaning}" for setting, meaning in rows)
    return TEMPLATE.format(version=SETTINGS_VERSION, sensor=lines, address=DEFAULT_ADDRESS)


def _toml(value: object) -> str:
    if isinstance(value, float):
        return f"{value / 1e9:.10g}e9" if value >= 1e9 else f"{value:.10g}"
    return json.dumps(value, ensure_ascii=False)
