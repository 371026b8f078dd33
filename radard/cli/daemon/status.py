import argparse
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec

from radard.cli.shared import add_daemon_options, chosen_sensor
from radard.daemon.control.client import NotRunningError, find_daemon, running_daemons
from radard.daemon.control.protocol import DaemonReport, SensorReport
from radard.daemon.outputs.messages import State, StatusMessage
from radard.daemon.settings.state import describe_unused
from radard.stream import StreamFormat

# Exit codes. `systemctl status` also gives 3 for a service that is not running.
HEALTHY = 0
UNHEALTHY = 1
NOT_RUNNING = 3
CHANGED = "changed at run time"


def add_status_arguments(parser: argparse.ArgumentParser) -> None:
    add_daemon_options(parser)
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each daemon")
    parser.epilog = "Exit status: 0 when all is well, 1 when something is wrong, 3 when no daemon runs."


def run_status(args: argparse.Namespace) -> int:
    try:
        if sensor := chosen_sensor(args):
            reports = [find_daemon(args.config, sensor).status(sensor)]
        else:
            reports = list(running_daemons(args.config).values())
    except NotRunningError as error:
        print(f"radard: {error}", file=sys.stderr)
        return NOT_RUNNING
    for report in reports:
        print(msgspec.json.encode(report).decode() if args.json else "\n".join(_daemon_lines(report)))
    return HEALTHY if all(map(_is_healthy, reports)) else UNHEALTHY


def _is_healthy(report: DaemonReport) -> bool:
    sensors_work = all(sensor.status.state == State.OK for sensor in report.sensors)
    return sensors_work and not any(each.problem for each in report.publishers)


def _daemon_lines(report: DaemonReport) -> Iterator[str]:
    uptime = timedelta(seconds=round(report.uptime_s))
    yield f"radard {report.version}, up {uptime}, with {report.settings_file}"
    if report.reload_problem:
        yield f"  the last reload failed, so older settings are in use: {report.reload_problem}"
    for each in report.publishers:
        dropped = f" ({each.dropped} dropped)" if each.dropped else ""
        yield f"  {each.name} {each.address}: {each.problem or 'ok'}{dropped}"
    for folder in report.unused_folders:
        yield f"  warning: {describe_unused(folder)}"
    for sensor in report.sensors:
        yield ""
        yield from _sensor_lines(sensor)


def _sensor_lines(sensor: SensorReport) -> Iterator[str]:
    status, counters = sensor.status, sensor.status.counters
    marks = {
        f"{describe_pause(status)} (`radard resume` ends that)": status.paused,
        "held back by a client": status.muted,
        "armed": status.armed,
        "waiting for its arming gesture": status.armed is False,
        "dialling": status.dialling,
        "rebuilding its taught model": status.rebuilding,
        f"learning the room until {local_time(status.learning_room_until)}, so make no gesture": (
            status.learning_room_until
        ),
        "keeping clips": status.keeping_clips,
    }
    yield f"{sensor.name}: " + ", ".join([status.state.replace("_", " "), *(m for m in marks if marks[m])])
    reasons = ", ".join(f"{count} {reason}" for reason, count in sorted(counters.rejected.items()))
    losses = {
        "gaps": counters.gaps,
        "samples lost": counters.lost_samples,
        "overruns": counters.overruns,
        "reconnections": counters.reconnects,
    }
    rows = {
        "problem": status.problem,
        "warning": status.warning,
        "signal": describe_signal(sensor.driver, sensor.format),
        "model": sensor.model and f"{'taught, ' * status.taught}{sensor.model} ({', '.join(sensor.enabled)})",
        "off": ", ".join(f"{name} ({why})" for name, why in gestures_off(status).items()),
        "on": ", ".join(f"{name} ({CHANGED})" for name in status.configured_off if name in sensor.enabled),
        "sensitivity": describe_sensitivity(status),
        "group": status.group,
        "dial": sensor.dial_gesture and f"after {sensor.dial_gesture}",
        "motion": _describe_motion(status),
        "gestures": str(counters.gestures),
        "rejected": reasons,
        "faults": ", ".join(f"{count} {what}" for what, count in losses.items() if count),
    }
    yield from (f"  {title:13}{text}" for title, text in rows.items() if text)


def describe_pause(status: StatusMessage) -> str:
    return f"paused until {local_time(status.paused_until)}" if status.paused_until else "paused"


def local_time(moment: str | None) -> str:
    if not moment:
        return ""
    local = datetime.fromisoformat(moment).astimezone()
    return (
        f"{local:%H:%M}" if local.date() == datetime.now().astimezone().date() else f"{local:%a %d %b %H:%M}"
    )


def _describe_motion(status: StatusMessage) -> str | None:
    if status.motion or not status.last_motion:
        return "now" if status.motion else None
    return f"last at {datetime.fromisoformat(status.last_motion).astimezone():%Y-%m-%d %H:%M:%S}"


def describe_sensitivity(status: StatusMessage) -> str:
    if status.sensitivity == status.configured_sensitivity:
        return f"{status.sensitivity:g} (as in the settings)"
    return f"{status.sensitivity:g} ({CHANGED}; the settings say {status.configured_sensitivity:g})"


def gestures_off(status: StatusMessage) -> dict[str, str]:
    """Each with the reason."""
    return {
        name: "in the settings" if name in status.configured_off else CHANGED for name in status.gestures_off
    }


def describe_signal(driver: str, signal: StreamFormat) -> str:
    facts = [driver, f"{signal.sample_rate_hz:g} Hz", f"{signal.carrier_hz / 1e9:g} GHz"]
    facts += ["two receivers"] if signal.receivers == 2 else []
    facts += [] if signal.quadrature else ["one channel, so toward and away look alike"]
    return ", ".join(facts)
