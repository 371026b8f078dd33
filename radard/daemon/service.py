"""The daemon: its life from start to stop, and the commands that it obeys."""

import logging
import math
import os
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from radard import __version__
from radard.daemon.control import protocol
from radard.daemon.control.server import Client, ControlServer
from radard.daemon.loop import Done, Loop, Worker
from radard.daemon.output_list import Outputs
from radard.daemon.outputs.messages import ChangeMessage
from radard.daemon.policy import Decision, Policy
from radard.daemon.sensors.memory import SensorMemory
from radard.daemon.sensors.model_watcher import ModelWatcher
from radard.daemon.sensors.sensor import Sensor, Shared
from radard.daemon.settings import Settings
from radard.daemon.settings.loader import choose_sensor
from radard.daemon.settings.plan import Plan, load_plan
from radard.daemon.settings.state import (
    claim_folders,
    describe_unused,
    keep_files_private,
    make_private_folder,
    unused_folders,
)
from radard.daemon.system import ALWAYS, Notifier, release_spare_memory
from radard.errors import RadardError

log = logging.getLogger(__name__)

# Status and the look for a taught model share this beat. The slack lets it share a wake-up with samples.
TICK_LIMITS_S = (0.85, 1.05)
STOP_WORKER_S = 0.2
STOP_SOURCES_S = 0.7
MAX_WAITING_CLIPS = 16


class Daemon:
    def __init__(self, plan: Plan) -> None:
        self._settings = plan.settings
        self._started_s = time.monotonic()
        self._running = True
        self._reload_problem: str | None = None
        self._sensors: dict[str, Sensor] = {}
        self._notifier, self._loop, self._policy = Notifier(), Loop(), Policy()
        self._loader = Worker("loader", self._loop)
        writers = Worker("switch writer", self._loop), Worker("clip writer", self._loop, MAX_WAITING_CLIPS)
        with ExitStack() as stack:
            self._control = ControlServer(plan.settings.path, self._loop.selector, self._obey)
            stack.callback(self._control.close)
            _close_state_folder(plan.settings)
            # Under systemd, giving up on a taken port would only mean a restart every few seconds.
            self._outputs = Outputs(
                plan, self._loop.selector, self, self._tick_sensors, self._notifier.supervised
            )
            stack.callback(self._outputs.close)
            for writer in writers:
                stack.callback(writer.finish, STOP_WORKER_S)
            self._shared = Shared(self._loop, self._policy, self._outputs, *writers, self._dispatch)
            self._models = ModelWatcher(self._loop, self._loader, self._control.path, self._announce)
            stack.callback(self._models.close)
            stack.callback(self._stop_sensors)
            self._arrange(plan)
            self._resources = stack.pop_all()

    def run(self) -> None:
        """Returns after SIGTERM or Ctrl-C."""
        self._loop.on_signal(signal.SIGTERM, self._stop)
        self._loop.on_signal(signal.SIGINT, self._stop)
        self._loop.on_signal(signal.SIGHUP, partial(self._reload, lambda _: None))
        with self._resources:
            log.info("radard %s has started", __version__)
            if self._settings.zmq.open:
                log.warning("[zmq] open = true: anyone who can reach that address sees every gesture")
            release_spare_memory()
            self._notifier.ready()
            soonest_s, latest_s = TICK_LIMITS_S
            ticked_s = -latest_s
            while self._running:
                now_s = time.monotonic()
                self._notifier.feed_watchdog(now_s)
                if now_s - ticked_s >= soonest_s:
                    ticked_s = now_s
                    self._tick(now_s)
                if self._policy.due_s < math.inf:
                    self._settle_groups()
                self._outputs.take_subscriptions()
                wake_s = min(ticked_s + latest_s, self._policy.due_s, now_s + self._notifier.feed_every_s)
                self._loop.turn(wake_s - time.monotonic())
            self._notifier.stopping()
        log.info("stopped")

    def _stop(self) -> None:
        self._running = False

    def _tick(self, now_s: float) -> None:
        self._control.drop_idle_clients(now_s)
        self._outputs.tick()
        self._tick_sensors()
        self._models.tick()
        if self._notifier.supervised:
            self._notifier.status(self._summary())

    def _tick_sensors(self) -> None:
        """The status shows a new subscriber that it is connected; and it may have asked for verdicts."""
        for sensor in self._sensors.values():
            sensor.tick()

    def _summary(self) -> str:
        parts = [f"not reloaded: {self._reload_problem}"] if self._reload_problem else []
        for sensor in self._sensors.values():
            state, problem = sensor.condition()
            parts.append(f"{sensor.name}: {problem or state}{' (paused)' if sensor.paused else ''}")
        parts += [f"{each.name}: {each.problem}" for each in self._outputs.statuses() if each.problem]
        return " | ".join(parts)

    # The policy's decisions

    def _dispatch(self, decisions: list[Decision]) -> None:
        for name, outcome in decisions:
            self._sensors[name].deliver(outcome)

    def _settle_groups(self) -> None:
        """A gesture is waiting, so the rest of its group must process their samples now."""
        for name, sensor in self._sensors.items():
            if self._policy.awaits(name):
                sensor.process()
        if decisions := self._policy.release(time.monotonic()):
            self._dispatch(decisions)
            # Arming and the dial may have begun.
            for sensor in self._sensors.values():
                sensor.process()

    # Settings

    def _arrange(self, plan: Plan) -> None:
        self._dispatch(self._policy.release())
        for name in self._sensors.keys() - plan.models.keys():
            self._sensors.pop(name).stop()
        found = plan.settings
        self._settings = replace(found, sensors=claim_folders(found.path, found.state_folder, found.sensors))
        for settings in self._settings.sensors:
            choice = plan.models[settings.name]
            # It stays listed meanwhile, since a motion that the change cuts off is still delivered.
            if sensor := self._sensors.get(settings.name):
                sensor.reconfigure(settings, choice)
            else:
                self._sensors[settings.name] = Sensor(settings, choice, self._shared)
        self._sensors = {each.name: self._sensors[each.name] for each in self._settings.sensors}
        self._announce()
        stamps = dict(plan.stamps)
        for before, after in zip(found.sensors, self._settings.sensors, strict=True):
            if before.folder != after.folder:
                self._sensors[after.name].reporter.change(
                    f"took over what was stored for {before.folder.name}"
                )
                # Its model is read again, from the new place.
                stamps[after.name] = object()
        self._models.watch(self._sensors.values(), stamps)
        for folder in self._unused_folders():
            log.warning("%s", describe_unused(folder))

    def _announce(self) -> None:
        self._outputs.announce([sensor.switchboard.info() for sensor in self._sensors.values()])

    def _unused_folders(self) -> tuple[str, ...]:
        settings = self._settings
        return tuple(map(str, unused_folders(settings.path, settings.state_folder, settings.sensors)))

    def _stop_sensors(self) -> None:
        self._dispatch(self._policy.release())
        for sensor in self._sensors.values():
            sensor.stop()
        deadline_s = time.monotonic() + STOP_SOURCES_S
        for sensor in self._sensors.values():
            sensor.source.join(deadline_s - time.monotonic())

    def _reload(self, done: Done) -> None:
        def use(plan: Plan) -> None:
            _close_state_folder(plan.settings)
            self._outputs.reconfigure(plan)
            self._arrange(plan)
            self._tick_sensors()
            release_spare_memory()

        def conclude(problem: str | None) -> None:
            self._reload_problem = problem
            refusal = problem and f"not reloaded, so the old settings stay in use: {problem}"
            outcome = refusal or f"reloaded {self._settings.path}"
            log.log(logging.ERROR if problem else logging.INFO, "%s", outcome, extra=ALWAYS)
            words = refusal or "the settings were reloaded"
            self._outputs.publish(self._outputs.stamper.stamp(ChangeMessage, "", words=words))
            self._notifier.status(self._summary())
            self._notifier.ready()
            done(refusal)

        self._notifier.reloading()
        self._loader.run(partial(load_plan, self._settings.path), use, conclude)

    # Commands, from outputs and from the control socket

    def set_paused(self, sensor: str, paused: bool) -> None:
        self._switch_soon(protocol.Pause(sensor) if paused else protocol.Resume(sensor))

    def set_sensitivity(self, sensor: str, value: float | None) -> None:
        self._switch_soon(protocol.SetSensitivity(sensor, value))

    def switch_gesture(self, sensor: str, gesture: str, on: bool) -> None:
        self._switch_soon(protocol.SwitchGesture(sensor, gesture=gesture, on=on))

    def _switch_soon(self, request: protocol.Switch) -> None:
        def switch() -> None:
            try:
                self._switch(request, lambda _: None)
            except RadardError as error:
                log.warning("a command was ignored: %s", error)

        if not self._loop.offer(switch):
            log.warning("a command was ignored, because too many are waiting")

    def _switch(self, request: protocol.Switch, done: Done) -> None:
        """For every chosen sensor, or for none."""
        sensors = self._chosen(request.sensor)
        if isinstance(request, protocol.SwitchGesture):
            sensors = [
                each for each in sensors if request.gesture in each.switchboard.info().labels
            ] or sensors
        changes = [(sensor, sensor.switchboard.after(request)) for sensor in sensors]
        problems: list[str | None] = []

        def saved(problem: str | None) -> None:
            problems.append(problem)
            if len(problems) == len(changes):
                done(next(filter(None, problems), None))

        self._dispatch(self._policy.release())
        for sensor, switches in changes:
            sensor.set_switches(switches, saved)
        self._announce()

    def _chosen(self, name: str | None) -> list[Sensor]:
        return list(self._sensors.values()) if name is None else [self._one(name)]

    def _one(self, name: str | None) -> Sensor:
        return self._sensors[choose_sensor(name, list(self._sensors))]

    def _memory(self, name: str | None) -> SensorMemory:
        (sensor := self._one(name)).process()
        return sensor.memory

    def _obey(self, request: protocol.Request, client: Client) -> None:
        name = None if request.sensor is None else self._one(request.sensor).name

        def answer(problem: str | None = None) -> None:
            client.finish(protocol.Refusal(problem) if problem else self._report(name))

        match request:
            case protocol.Status():
                answer()
            case protocol.StreamRequest():
                self._dispatch(self._policy.release() if request.mute else [])
                self._one(name).add_viewer(client, request)
            case protocol.GetRecent(seconds=seconds):
                client.finish(self._memory(name).recent(seconds))
            case protocol.GetRoomMoments(seconds=seconds):
                client.finish(self._memory(name).room_moments(seconds))
            case protocol.Reload():
                self._reload(answer)
            case protocol.LoadModel():
                self._models.load(self._chosen(name), answer)
            case protocol.TryAction():
                self._outputs.try_action(
                    request.name, name, lambda why: self._loop.call_soon(lambda: answer(why))
                )
            case _:
                self._switch(request, answer)

    def _report(self, name: str | None) -> protocol.DaemonReport:
        return protocol.DaemonReport(
            version=__version__,
            pid=os.getpid(),
            uptime_s=round(time.monotonic() - self._started_s, 1),
            settings_file=str(self._settings.path),
            reload_problem=self._reload_problem,
            sensors=[
                sensor.status.report() for sensor in self._sensors.values() if name in (None, sensor.name)
            ],
            publishers=self._outputs.statuses(),
            state_folder=str(self._settings.state_folder),
            unused_folders=self._unused_folders(),
        )


def _close_state_folder(settings: Settings) -> None:
    """One that the settings name may hold other things, so only what radard keeps in it is closed."""
    with suppress(OSError):
        keep_files_private(settings.state_folder)
        if settings.owns_state_folder or not settings.state_folder.exists():
            make_private_folder(settings.state_folder)
