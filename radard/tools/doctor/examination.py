"""The doctor's round, step by step."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol, runtime_checkable

from radard.daemon.control.live import LiveStream, open_live
from radard.daemon.outputs.messages import State
from radard.daemon.settings import load_settings
from radard.daemon.settings.models import choose_model
from radard.driver import find_driver
from radard.errors import DeviceError
from radard.tools.doctor.check import START_S, Check, listen
from radard.tools.doctor.push import check_push
from radard.tools.doctor.still_room import check_still_room

STILL_S = 4.0
PUSH_WAIT_S = 8.0
# For the daemon to open a sensor that it kept closed, and for a sonar to try all its tones.
OPENING_S = 16.0


@runtime_checkable
class Probing(Protocol):
    """A driver that can search for the settings of its link."""

    def probe(self) -> str | None: ...


def examine(
    settings_path: Path | None, sensor: str | None, prompt: Callable[[str], None], *, push: bool
) -> Iterator[Check]:
    misread = False
    try:
        # Muted, so that the push switches nothing.
        with open_live(settings_path, sensor, mute=True) as live:
            for check in _examine_signal(live, prompt, push):
                misread |= check.check in ("garbled", "columns")
                yield check
            if not live.daemon:
                yield from _model(choose_model(load_settings(settings_path).sensor(sensor)).problem)
            elif live.status:
                yield from _model(live.status.problem if live.status.state == State.NO_MODEL else None)
                if live.status.paused:
                    yield Check("paused", "note", "the sensor is paused", "run `radard resume`")
        if misread:
            yield from _probe(settings_path, sensor, prompt, held=bool(live.daemon))
    except DeviceError as error:
        yield _device_fault(str(error))


def _examine_signal(live: LiveStream, prompt: Callable[[str], None], push: bool) -> Iterator[Check]:
    prompt(f"Listening to {live.name} for {STILL_S:g} s. Keep still, and out of its beam.")
    items = live.blocks()
    driver = find_driver(live.driver)
    opening = live.status and driver.closed_while_paused and live.status.state != State.UNAVAILABLE
    still = listen(items, live.format, STILL_S, OPENING_S if opening else START_S)
    if (
        live.status
        and live.status.state in (State.UNAVAILABLE, State.FAILED, State.ENDED)
        and not still.blocks
    ):
        yield _device_fault(live.status.problem or live.status.state)
        return
    checks = check_still_room(still, has_full_scale=live.driver == "soundcard", analogue=driver.analogue)
    yield from checks
    yield from (
        Check(each.check, "note" if each.cure else "ok", each.finding, each.cure) for each in live.remarks
    )
    if push and live.driver == "simulate":
        yield Check("push", "note", "a simulated sensor cannot see your hand, so no push is asked for")
    elif push and still.blocks and not still.problem and all(each.check != "columns" for each in checks):
        prompt("Now push your open hand toward the sensor, once, and hold it there.")
        yield from check_push(items, still, PUSH_WAIT_S, live.swap_iq, analogue=driver.analogue)


def _device_fault(problem: str) -> Check:
    cause, _, cure = problem.partition("; ")
    return Check("device", "fault", cause, cure or None)


def _model(problem: str | None) -> Iterator[Check]:
    if problem:
        cause, _, cure = problem.partition("; ")
        yield Check("model", "note", f"the sensor gives no gestures, as {cause}", cure or None)


def _probe(
    settings_path: Path | None, sensor: str | None, prompt: Callable[[str], None], *, held: bool
) -> Iterator[Check]:
    if held:
        cure = "stop it and run `radard doctor` again, to try other baud rates and formats"
        yield Check("link", "note", "the daemon holds the device", cure)
    elif isinstance(driver := load_settings(settings_path).sensor(sensor).create_driver(), Probing):
        prompt("Trying other baud rates and formats.")
        if keys := driver.probe():
            yield Check("link", "fault", "the board can be read with other settings", f"set {keys}")
        else:
            cure = "compare the settings with the board's firmware: baud, parity, sync and the frame's layout"
            yield Check("link", "fault", "no other usual baud rate or format reads the board", cure)
