"""radard devices and radard init"""

import argparse
import json
import shlex
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from radard.cli.recordings.options import hertz
from radard.daemon.control.client import running_daemons
from radard.daemon.settings.loader import FILE_NAME, SYSTEM_SETTINGS
from radard.daemon.settings.models import choose_model
from radard.daemon.settings.sensor import PROFILES, read_sensor
from radard.daemon.settings.template import settings_text
from radard.driver import Device, discover
from radard.errors import RadardError
from radard.files import refuse_existing, write_atomically
from radard.recognition.model import load_model


def add_devices_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON line for each device")


def run_devices(args: argparse.Namespace) -> None:
    found = discover()
    for driver, device in found.devices:
        if args.json:
            print(json.dumps({"driver": driver, "device": device.name, "description": device.description}))
        else:
            print(f"{driver:<10} {json.dumps(device.name, ensure_ascii=False)}  {device.description}")
    notes = [f"{driver}: {problem}" for driver, problem in found.problems.items()]
    if not found.devices:
        notes.append("Found no sound card or serial port. Plug one in; a sound card needs the group audio.")
    with suppress(RadardError):
        reports = running_daemons().values()
        if holders := [
            each.name
            for report in reports
            for each in report.sensors
            if each.driver in ("soundcard", "sonar")
        ]:
            notes.append(f"A sound card that is in use may not be listed; radard runs {', '.join(holders)}.")
    for note in notes:
        print(note, file=sys.stderr)


PROFILE_BY_DRIVER = {keys["driver"]: name for name, keys in PROFILES.items()}
# Beside the folder of a user's settings, if `scripts/install --user` was run.
USER_UNIT = "systemd/user/radard.service"
USB_PORTS = "/dev/serial/"
KEYS = (
    *("name", "profile", "driver", "device", "output_device", "tone_hz"),
    *("carrier_hz", "sample_rate", "receivers", "format", "baud"),
)
# These know their own signal and model, and so have no profile.
READY_MADE = ("sonar", "a121", "kld7")
SONAR_NOTICE = "Sonar plays a steady high tone, which pets and some young people can hear."


def add_init_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-c", "--config", "--output", type=Path, default=Path(FILE_NAME), metavar="FILE", help="what to write"
    )
    add("--force", action="store_true", help="replace the file if it exists")
    add("--name", default="desk", help="the sensor's name in events (default: desk)")
    add("--device", help="from `radard devices` (default: the only one, or ask)")
    add("--profile", choices=PROFILES, help="default: cw25 on a sound card, dual58 on a serial port")
    add(
        "--driver",
        choices=[*READY_MADE, *PROFILE_BY_DRIVER, "simulate"],
        help="sonar is this computer's speaker and microphone; simulate needs no hardware",
    )
    add = parser.add_argument_group("for sonar").add_argument
    add("--output-device", help="the speaker (default: the microphone's own card, or the usual one)")
    add("--tone", dest="tone_hz", type=hertz, metavar="HZ", help="such as 20kHz (default: by measuring)")
    add = parser.add_argument_group("for a sensor unlike its profile").add_argument
    add("--carrier", dest="carrier_hz", type=hertz, metavar="HZ", help="such as 24.125GHz")
    add("--rate", dest="sample_rate", type=hertz, metavar="HZ", help="samples a second")
    add("--receivers", type=int, choices=(1, 2))
    add("--one-channel", action="store_true", help="it has no Q output, like an HB100 or a CDM324")
    add("--format", choices=("csv", "framed"), help="a serial board's wire format")
    add("--baud", type=int)
    add("--model", help="a model file, or a name from `radard models`")


def run_init(args: argparse.Namespace) -> None:
    path: Path = args.config
    refuse_existing(path, args.force)
    if args.profile and not args.driver:
        args.driver = PROFILES[args.profile]["driver"]
    if args.driver not in ("simulate", "sonar"):
        args.driver, args.device = _choose_device(args.driver, args.device)
    text = settings_text(_sensor_table(args))
    sensor = read_sensor(tomllib.loads(text)["sensor"][0], path.parent, path.parent)
    needs_teaching = choose_model(sensor).model is None
    with write_atomically(path, overwrite=args.force) as file:
        file.write(text.encode())
    option = "" if path == Path(FILE_NAME) else f" --config {shlex.quote(str(path))}"
    if args.driver == "sonar":
        print(SONAR_NOTICE)
    unnamed = "this computer's speaker and microphone" if args.driver == "sonar" else "a simulated sensor"
    print(f"Wrote {path}, for {args.device or unnamed}. Next:")
    print(f"  radard doctor{option}    # check the signal")
    if needs_teaching:
        print(f"  radard teach NAME{option}    # no shipped model suits this sensor")
    if path == SYSTEM_SETTINGS:
        print("  sudo systemctl restart radard")
    elif path.name == FILE_NAME and (path.absolute().parent.parent / USER_UNIT).exists():
        print("  systemctl --user restart radard")
    else:
        print(f"  radard run{option}")


def _sensor_table(args: argparse.Namespace) -> dict[str, Any]:
    table = {key: getattr(args, key) for key in KEYS if getattr(args, key) is not None}
    if args.model:
        # The daemon looks for a model file beside its settings, not where this command was run.
        table["model"] = str(Path(args.model).absolute()) if Path(args.model).is_file() else args.model
    if args.driver in READY_MADE:
        return table | ({"quadrature": False} if args.one_channel else {})
    # A profile would give a board of another carrier the wrong rate, receivers and model.
    another_board = args.driver == "serial" and (args.carrier_hz or args.one_channel or args.receivers == 1)
    if not (args.profile or another_board):
        table["profile"] = PROFILE_BY_DRIVER.get(args.driver, "cw25")
    elif not args.profile and not (args.carrier_hz and args.sample_rate):
        raise RadardError("for a board other than the dual58 profile's, give both --carrier and --rate")
    if args.one_channel:
        if not args.carrier_hz:
            raise RadardError("give --carrier too: 10.525GHz for an HB100, or 24.125GHz for a CDM324")
        table["quadrature"] = False
    elif "profile" not in table and not args.model:
        name = "shapes" if args.receivers == 2 else "hand"
        low_hz, high_hz = load_model(name).header.carriers_hz
        table |= {"model": name} if low_hz <= args.carrier_hz <= high_hz else {}
    return table


def _choose_device(driver: str | None, device: str | None) -> tuple[str, str]:
    if device:
        return driver or ("serial" if device.startswith("/") or "://" in device else "soundcard"), device
    found = discover(driver)
    likely = [(kind, each) for kind, each in found.devices if each.obvious or driver]
    # A port that is not on USB is there whether or not a radar is, and may be the system's console.
    built_in = any(kind == "serial" and not each.name.startswith(USB_PORTS) for kind, each in likely)
    if len(likely) == 1 and not built_in:
        return likely[0][0], likely[0][1].name
    if found.devices and sys.stdin.isatty():
        return _ask(found.devices)
    if likely:
        names = ", ".join(map(repr, dict.fromkeys(each.name for _, each in likely)))
        raise RadardError(f"say which device has the radar, with --device: {names}")
    cause = next(iter(found.problems.values()), f"found no {driver or 'sound card or serial'} device")
    raise RadardError(
        f"{cause}; plug the sensor in, name it with --device, or try --driver sonar or --driver simulate"
    )


def _ask(devices: list[tuple[str, Device]]) -> tuple[str, str]:
    for index, (kind, each) in enumerate(devices, 1):
        print(f"{index:>3}  {kind:<10} {each.name}  {each.description}")
    print("Which one is the sensor? ", end="", flush=True)
    number = sys.stdin.readline().strip()
    if not (number.isdecimal() and 1 <= int(number) <= len(devices)):
        raise RadardError(f"answer with a number from 1 to {len(devices)}")
    driver, chosen = devices[int(number) - 1]
    return driver, chosen.name
