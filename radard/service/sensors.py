"""A daemon's sensors: which there are, their models, and their switches."""

import time
from collections.abc import Iterator
from functools import partial

import msgspec

from radard.errors import RadardError
from radard.publish.output import SensorInfo
from radard.service.delivery import Outlets
from radard.service.loader import Done, Loader
from radard.service.loop import Loop
from radard.service.plan import Plan
from radard.service.sensor import Sensor
from radard.service.switches import save_switches
from radard.settings.loader import choose_sensor
from radard.settings.models import FileStamp, ModelChoice, choose_model, file_stamp

STOP_CAPTURE_S = 0.7


class Sensors:
    def __init__(self, loop: Loop, loader: Loader, outlets: Outlets) -> None:
        self._loop, self._loader, self._outlets = loop, loader, outlets
        self._by_name: dict[str, Sensor] = {}
        # Each sensor's taught model, as it was when last looked at.
        self._taught_stamps: dict[str, FileStamp] = {}

    def __iter__(self) -> Iterator[Sensor]:
        return iter(self._by_name.values())

    def one(self, name: str | None) -> Sensor:
        return self._by_name[choose_sensor(name, list(self._by_name))]

    def arrange(self, plan: Plan) -> None:
        max_delay_s = plan.settings.max_delay_s
        for name in self._by_name.keys() - plan.models.keys():
            self._by_name.pop(name).stop()
        old, self._by_name, self._taught_stamps = self._by_name, {}, {}
        for settings in plan.settings.sensors:
            choice = plan.models[settings.name]
            if sensor := old.get(settings.name):
                sensor.reconfigure(settings, choice)
                sensor.max_delay_s = max_delay_s
            else:
                sensor = Sensor(settings, choice, max_delay_s, self._loop, self._outlets)
            self._by_name[settings.name] = sensor
            self._taught_stamps[settings.name] = choice.taught_stamp
        self._announce()

    def stop(self) -> None:
        for sensor in self:
            sensor.stop()
        deadline_s = time.monotonic() + STOP_CAPTURE_S
        for sensor in self:
            sensor.feed.capture.join(deadline_s - time.monotonic())

    def tick(self) -> None:
        for name, sensor in self._by_name.items():
            sensor.process()
            sensor.publish_status()
            if (stamp := file_stamp(sensor.settings.taught_model)) != self._taught_stamps[name]:
                self._taught_stamps[name] = stamp
                self.load_models([sensor], partial(_log_problem, sensor, "the taught model is not in use"))

    def load_models(self, sensors: list[Sensor], done: Done) -> None:
        all_settings = [sensor.settings for sensor in sensors]

        def use(choices: list[ModelChoice]) -> None:
            for sensor, settings, choice in zip(sensors, all_settings, choices, strict=True):
                # Otherwise a reload has come between, and has chosen the model afresh.
                if sensor.settings is settings and sensor in self:
                    self._use_model(sensor, choice)
            self._announce()
            for choice in choices:
                if choice.taught and choice.problem:
                    raise RadardError(choice.problem)

        self._loader.run(lambda: list(map(choose_model, all_settings)), use, done)

    def _use_model(self, sensor: Sensor, choice: ModelChoice) -> None:
        self._taught_stamps[sensor.settings.name] = choice.taught_stamp
        before = sensor.choice
        sensor.reconfigure(sensor.settings, choice)
        if sensor.choice is not before and choice.model:
            sensor.log.info("now using the model %s", choice.source)

    def _announce(self) -> None:
        gestures = [
            SensorInfo(name, each.choice.labels, each.choice.enabled(each.settings))
            for name, each in self._by_name.items()
        ]
        self._outlets.publishers.announce(gestures)

    def set_paused(self, name: str, paused: bool) -> None:
        sensor = self._by_name.get(name)
        if sensor and paused != sensor.delivery.switches.paused:
            sensor.log.info("paused" if paused else "resumed")
            self._switch(sensor, paused=paused)

    def keep_clips(self, sensor: Sensor, keep: bool) -> None:
        self._switch(sensor, keep_clips=None if keep == sensor.settings.common.keep_clips else keep)

    def _switch(self, sensor: Sensor, **changes: bool | None) -> None:
        sensor.delivery.set_switches(msgspec.structs.replace(sensor.delivery.switches, **changes))
        sensor.publish_status()
        save = partial(save_switches, sensor.settings.folder, sensor.delivery.switches)
        self._loader.run(save, lambda _: None, partial(_log_problem, sensor, "a restart will undo this"))


def _log_problem(sensor: Sensor, consequence: str, problem: str | None) -> None:
    if problem:
        sensor.log.warning("%s: %s", consequence, problem)
