"""Keeps each sensor on the model that its teaching calls for, and has that rebuilt when it is out of date."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from radard.daemon.loop import Done, Loop, Worker
from radard.daemon.sensors.sensor import Sensor
from radard.daemon.settings import SensorSettings
from radard.daemon.settings.models import ModelChoice, choose_model, teaching_stamp
from radard.errors import RadardError

# A child process, since training would double the daemon's memory, and a thread would hold up its loop.
REBUILD = (sys.executable, "-P", "-m", "radard.learning.teaching.refresh")
REBUILD_NICENESS = 10
REBUILD_TIMEOUT_S = 1800.0
# After a rebuild that did not help, the wait for the next one doubles between these.
RETRY_LIMITS_S = (60.0, 6 * 3600.0)


@dataclass
class _Watch:
    sensor: Sensor
    # Of the teaching on the disk, when it was last looked at.
    stamp: Hashable
    loading: int = 0
    rebuild_after_s: float = 0.0
    retry_s: float = RETRY_LIMITS_S[0]


class ModelWatcher:
    def __init__(
        self, loop: Loop, loader: Worker, control_socket: Path, on_change: Callable[[], None]
    ) -> None:
        self._loader, self._control_socket, self._on_change = loader, control_socket, on_change
        self._rebuilder = Worker("rebuilder", loop)
        self._watches: dict[str, _Watch] = {}
        self._child: subprocess.Popen[bytes] | None = None
        self._busy = False

    def watch(self, sensors: Iterable[Sensor], stamps: dict[str, Hashable]) -> None:
        """`stamps` were taken before the sensors' models were read."""
        self._watches = {sensor.name: _Watch(sensor, stamps[sensor.name]) for sensor in sensors}

    def tick(self) -> None:
        for watch in self._watches.values():
            sensor = watch.sensor
            if watch.loading or sensor.model.rebuild_running:
                continue
            if teaching_stamp(sensor.settings) != watch.stamp:
                watch.rebuild_after_s = 0.0
                self.load([sensor], partial(_log_problem, sensor))
            elif not (sensor.model.choice.outdated or sensor.model.choice.room_due):
                watch.retry_s, sensor.model.rebuild_warning = RETRY_LIMITS_S[0], None
                sensor.model.rebuild_failed = False
            elif not self._busy and time.monotonic() >= watch.rebuild_after_s:
                self._rebuild(watch)

    def load(self, sensors: list[Sensor], done: Done) -> None:
        watches = [self._watches[sensor.name] for sensor in sensors]
        all_settings = [sensor.settings for sensor in sensors]
        for watch in watches:
            watch.stamp = teaching_stamp(watch.sensor.settings)
            watch.loading += 1

        def use(choices: list[ModelChoice]) -> None:
            for watch, settings, choice in zip(watches, all_settings, choices, strict=True):
                # Otherwise a reload has come between, and has chosen the model afresh.
                if self._watches.get(settings.name) is watch:
                    watch.sensor.reconfigure(settings, choice)
            self._on_change()
            for choice in choices:
                if choice.taught and choice.problem and not choice.outdated:
                    raise RadardError(choice.problem)

        def conclude(problem: str | None) -> None:
            for watch in watches:
                watch.loading -= 1
                if problem and len(watches) == 1 and not watch.sensor.model.load_warning:
                    watch.sensor.model.load_warning = f"the model was not read again: {problem}"
            done(problem)

        self._loader.run(partial(_choose_models, all_settings), use, conclude)

    def close(self) -> None:
        if child := self._child:
            child.kill()

    def _rebuild(self, watch: _Watch) -> None:
        sensor = watch.sensor

        def conclude(problem: str | None) -> None:
            self._busy = sensor.model.rebuild_running = False
            watch.rebuild_after_s = time.monotonic() + watch.retry_s
            watch.retry_s = min(2 * watch.retry_s, RETRY_LIMITS_S[1])
            sensor.model.rebuild_warning = problem and f"the taught model could not be rebuilt: {problem}"
            if problem:
                sensor.reporter.log.warning("%s", sensor.model.rebuild_warning)
            if current := self._watches.get(sensor.name):
                self.load([current.sensor], judge)

        def judge(problem: str | None) -> None:
            _log_problem(sensor, problem)
            sensor.model.rebuild_failed = bool(sensor.model.choice.outdated)

        self._busy = sensor.model.rebuild_running = True
        why = sensor.model.choice.outdated or "the time for learning the room is over"
        sensor.reporter.change(f"rebuilding the taught model: {why}")
        sensor.status.publish()
        # It gives way to other programs only while every gesture still works.
        niceness = REBUILD_NICENESS if sensor.model.choice.model else 0
        report = msgspec.json.encode(sensor.status.report())
        self._rebuilder.run(partial(self._run_child, report, niceness), lambda _: None, conclude)

    def _run_child(self, report: bytes, niceness: int) -> None:
        pipes = subprocess.PIPE, subprocess.DEVNULL, subprocess.PIPE
        with subprocess.Popen([*REBUILD, self._control_socket], -1, None, *pipes) as child:
            self._child = child
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + niceness)
            try:
                complaint = child.communicate(report, REBUILD_TIMEOUT_S)[1].decode(errors="replace").strip()
            except subprocess.TimeoutExpired:
                child.kill()
                raise RadardError(f"it took over {REBUILD_TIMEOUT_S / 60:g} minutes") from None
        if child.returncode < 0:
            raise RadardError("it was killed, perhaps for lack of memory")
        if child.returncode:
            raise RadardError(complaint.rpartition("\n")[2])


def _choose_models(all_settings: list[SensorSettings]) -> list[ModelChoice]:
    return [choose_model(settings) for settings in all_settings]


def _log_problem(sensor: Sensor, problem: str | None) -> None:
    if problem:
        sensor.reporter.log.warning("the model was not changed: %s", problem)
