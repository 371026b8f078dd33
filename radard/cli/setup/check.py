"""radard check and radard keygen"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from radard.cli.daemon.status import CHANGED, describe_signal
from radard.cli.shared import add_config_option
from radard.daemon.outputs.actions.performers import Performers
from radard.daemon.outputs.actions.settings import named, unknown_gestures
from radard.daemon.outputs.mqtt.credentials import read_credentials
from radard.daemon.outputs.secrets import MissingCredentialError, check_service_credential
from radard.daemon.outputs.zeromq.keys import write_key_pair
from radard.daemon.sensors.switches import read_switches
from radard.daemon.settings import SensorSettings, Settings, SettingsError
from radard.daemon.settings.loader import SYSTEM_SETTINGS
from radard.daemon.settings.models import ModelChoice
from radard.daemon.settings.plan import load_plan
from radard.daemon.settings.state import describe_unused, unused_folders
from radard.errors import RadardError


def add_check_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run_check(args: argparse.Namespace) -> None:
    plan = load_plan(args.config)
    settings = plan.settings
    try:
        unseen = list(_check_outputs(settings))
    except RadardError as error:
        raise SettingsError(f"{settings.path}: {error}") from None
    print(f"{settings.path} is valid")
    for words in dict.fromkeys(filter(None, unseen)):
        print(f"  warning: {words}")
    groups = [sensor.common.group for sensor in settings.sensors]
    for sensor in settings.sensors:
        print(f"{sensor.name}: {describe_signal(sensor.common.driver, sensor.format)}")
        for line in _sensor_lines(sensor, plan.models[sensor.name]):
            print(f"  {line}")
        if group := sensor.common.group:
            print(f"  {'in the group' if groups.count(group) > 1 else 'alone in the group'} {group}")
    for name, action in named(settings.actions):
        print(f"action {name}: {action.summary}")
    if remark := unknown_gestures(
        settings.actions, {name: each.gestures for name, each in plan.models.items()}
    ):
        print(f"  warning: {remark}")
    print(
        f"publishes on {settings.zmq.bind}" + (f" and MQTT at {settings.mqtt.host}" if settings.mqtt else "")
    )
    print(f"keeps its state in {settings.state_folder}")
    for folder in unused_folders(settings.path, settings.state_folder, settings.sensors):
        print(f"  warning: {describe_unused(folder)}")


def _check_outputs(settings: Settings) -> Iterator[str | None]:
    """Raises for a program, device or secret that is missing. Yields words for what cannot be seen."""
    for_service = settings.path.parent == SYSTEM_SETTINGS.parent
    performers = Performers(settings.path.parent)
    performers.use_keyboard(settings.keyboard, settings.actions)
    checks: dict[str, Callable[[], object]] = {
        f"action {name}: ": partial(performers.check, action, for_service)
        for name, action in named(settings.actions)
    }
    if settings.mqtt:
        checks[""] = partial(read_credentials, settings.mqtt)
    for subject, check in checks.items():
        try:
            try:
                check()
            except MissingCredentialError as missing:
                if not for_service:
                    raise
                yield check_service_credential(missing)
        except RadardError as error:
            raise RadardError(f"{subject}{error}") from None


def _sensor_lines(sensor: SensorSettings, choice: ModelChoice) -> Iterator[str]:
    common = sensor.common
    stored, unreadable = read_switches(sensor.folder)
    switches = stored.following(choice.gesture_ids).prune_overrides(common)
    if choice.model:
        off = switches.gestures_off(common, choice.labels)
        enabled = ", ".join(label for label in choice.labels if label not in off)
        yield f"model {choice.source}: {enabled or 'no gesture is enabled'}"
    if sensor.folder.name != sensor.name:
        yield f"takes over what is stored in {sensor.folder}"
    if switches.sensitivity is not None:
        yield f"sensitivity {switches.sensitivity:g} ({CHANGED}; `radard sensitivity reset` undoes that)"
    for name, on in switches.gestures.items():
        yield f"{name} is {'on' if on else 'off'} ({CHANGED})"
    if switches.paused and not unreadable:
        yield "paused (`radard resume` ends that)"
    if choice.outdated:
        yield f"the daemon will rebuild the taught model: {choice.outdated}"
    problem = None if choice.outdated else choice.problem
    for remark in (problem, choice.warning, choice.unknown_gesture(sensor), unreadable):
        if remark:
            yield f"warning: {remark}"


def add_keygen_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=Path, metavar="NAME", help="writes NAME.key and NAME.key_secret")
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def run_keygen(args: argparse.Namespace) -> None:
    if args.name.is_dir():
        raise RadardError(f"{args.name} is a folder; give the pair a name, such as {args.name / 'server'}")
    public, secret = write_key_pair(args.name, overwrite=args.force)
    print(f"{secret} stays with its owner: [zmq] secret_key_file for the daemon, --secret-key for a client")
    print(f"{public} goes to the other side: --server-key for the daemon's, allowed_clients for a client's")
