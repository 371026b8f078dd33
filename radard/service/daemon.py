"""The daemon: its life from start to stop, and the commands that it obeys."""

import logging
import os
import signal
import time
from contextlib import ExitStack
from functools import partial

from radard import __version__
from radard.control import protocol
from radard.control.server import Client, ControlServer
from radard.publish.messages import Stamper
from radard.service import heap
from radard.service.delivery import Outlets
from radard.service.loader import Done, Loader
from radard.service.logs import ALWAYS
from radard.service.loop import Loop
from radard.service.notify import Notifier
from radard.service.plan import Plan, load_plan
from radard.service.publishers import Publishers
from radard.service.sensor import Sensor
from radard.service.sensors import Sensors
from radard.service.worker import Worker

log = logging.getLogger(__name__)

# Status and the look for a taught model share this beat. The slack lets it share a wake-up with samples.
TICK_LIMITS_S = (0.85, 1.05)
STOP_WORKER_S = 0.2
MAX_WAITING_CLIPS = 16


class Daemon:
    def __init__(self, plan: Plan) -> None:
        self._settings = plan.settings
        self._started_s = time.monotonic()
        self._running = True
        self._reload_problem: str | None = None
        self._notifier = Notifier()
        self._loop = Loop()
        self._loader = Loader(self._loop)
        clip_writer = Worker("clips", MAX_WAITING_CLIPS)
        with ExitStack() as stack:
            self._control = ControlServer(plan.settings.path, self._loop.selector, self._obey)
            stack.callback(self._control.close)
            # Under systemd, giving up on a taken port would only mean a restart every few seconds.
            self._publishers = Publishers(
                plan, self._loop.selector, self, self._greet_subscriber, self._notifier.supervised
            )
            stack.callback(self._publishers.close)
            for worker in (self._loader.worker, clip_writer):
                stack.callback(worker.finish, STOP_WORKER_S)
            self._sensors = Sensors(
                self._loop, self._loader, Outlets(self._publishers, Stamper(), clip_writer)
            )
            stack.callback(self._sensors.stop)
            self._sensors.arrange(plan)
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
            heap.release_spare()
            self._notifier.ready()
            soonest_s, latest_s = TICK_LIMITS_S
            ticked_s = -latest_s
            while self._running:
                now_s = time.monotonic()
                self._notifier.feed_watchdog(now_s)
                if now_s - ticked_s >= soonest_s:
                    ticked_s = now_s
                    self._control.drop_idle_clients(now_s)
                    self._publishers.tick()
                    self._sensors.tick()
                    self._notifier.status(self._summary())
                self._publishers.take_subscriptions()
                self._loop.turn(min(ticked_s + latest_s - now_s, self._notifier.feed_every_s))
            self._notifier.stopping()
        log.info("stopped")

    def _stop(self) -> None:
        self._running = False

    def _summary(self) -> str:
        parts = [f"not reloaded: {self._reload_problem}"] if self._reload_problem else []
        for sensor in self._sensors:
            state, problem = sensor.condition()
            paused = " (paused)" if sensor.delivery.switches.paused else ""
            parts.append(f"{sensor.settings.name}: {problem or state}{paused}")
        parts += [f"{each.name}: {each.problem}" for each in self._publishers.statuses() if each.problem]
        return " | ".join(parts)

    def _greet_subscriber(self) -> None:
        """The status shows it that it is connected; and it may have asked for verdicts."""
        self._sensors.tick()

    def set_paused(self, sensor: str, paused: bool) -> None:
        self._loop.call_soon(lambda: self._sensors.set_paused(sensor, paused))

    def set_sensitivity(self, sensor: str, value: float | None) -> None:
        raise NotImplementedError

    def switch_gesture(self, sensor: str, gesture: str, on: bool) -> None:
        raise NotImplementedError

    def _reload(self, done: Done) -> None:
        def use(plan: Plan) -> None:
            self._publishers.reconfigure(plan)
            self._sensors.arrange(plan)
            self._settings = plan.settings
            heap.release_spare()

        def conclude(problem: str | None) -> None:
            self._reload_problem = problem
            refusal = problem and f"not reloaded, so the old settings stay in use: {problem}"
            outcome = refusal or f"reloaded {self._settings.path}"
            log.log(logging.ERROR if problem else logging.INFO, "%s", outcome, extra=ALWAYS)
            self._notifier.status(self._summary())
            self._notifier.ready()
            done(refusal)

        self._notifier.reloading()
        self._loader.run(partial(load_plan, self._settings.path), use, conclude)

    def _obey(self, request: protocol.Request, client: Client) -> None:
        if isinstance(request, protocol.Borrow):
            return self._sensors.one(request.sensor).lend(client, request)
        sensors = list(self._sensors) if request.sensor is None else [self._sensors.one(request.sensor)]

        def answer(problem: str | None = None) -> None:
            chosen = [each for each in self._sensors if request.sensor in (None, each.settings.name)]
            client.finish(protocol.Refusal(problem) if problem else self._report(chosen))

        match request:
            case protocol.Reload():
                return self._reload(answer)
            case protocol.LoadModel():
                return self._sensors.load_models(sensors, answer)
            case protocol.Pause() | protocol.Resume():
                for sensor in sensors:
                    self._sensors.set_paused(sensor.settings.name, isinstance(request, protocol.Pause))
            case protocol.KeepClips(keep=keep):
                for sensor in sensors:
                    self._sensors.keep_clips(sensor, keep)
        return answer()

    def _report(self, sensors: list[Sensor]) -> protocol.DaemonReport:
        return protocol.DaemonReport(
            version=__version__,
            pid=os.getpid(),
            uptime_s=round(time.monotonic() - self._started_s, 1),
            settings_file=str(self._settings.path),
            reload_problem=self._reload_problem,
            sensors=[sensor.report() for sensor in sensors],
            publishers=self._publishers.statuses(),
        )
