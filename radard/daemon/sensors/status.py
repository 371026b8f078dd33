"""A sensor's status message, and its fuller report for the control socket. Both only read the sensor."""

import logging
from typing import TYPE_CHECKING, Any

import msgspec

from radard.daemon.control.protocol import SensorReport
from radard.daemon.output_list import Outputs
from radard.daemon.outputs.messages import State, StatusMessage, utc_now
from radard.daemon.sensors.source import Condition

if TYPE_CHECKING:
    from radard.daemon.sensors.sensor import Sensor


class StatusPublisher:
    def __init__(self, sensor: "Sensor", outputs: Outputs) -> None:
        self._sensor, self._outputs = sensor, outputs
        self._seq = 0
        self._published: tuple[object, ...] = (Condition(State.STARTING),)

    def publish(self, only_news: bool = False) -> None:
        sensor = self._sensor
        condition, reporter, pipeline = sensor.condition(), sensor.reporter, sensor.pipeline
        switches, viewers = sensor.switchboard.switches, reporter.viewers
        news = (condition, switches, viewers.muted, pipeline.armed, reporter.moving, pipeline.dialling)
        if only_news and news == self._published:
            return
        if condition != self._published[0] and condition.state != State.STOPPED:
            level = logging.WARNING if condition.problem else logging.INFO
            reporter.log.log(level, "%s", condition.problem or condition.state)
        self._published = news
        status = self._outputs.stamper.stamp(StatusMessage, sensor.name, **_fields(sensor))
        self._seq = status.seq
        self._outputs.publish(status)
        if viewers:
            viewers.offer(self.report())

    def report(self) -> SensorReport:
        sensor, run = self._sensor, self._outputs.stamper.run
        settings, common = sensor.settings, sensor.settings.common
        status = StatusMessage(sensor=sensor.name, time=utc_now(), seq=self._seq, run=run, **_fields(sensor))
        return SensorReport(
            name=sensor.name,
            driver=common.driver,
            format=settings.format,
            folder=str(settings.folder),
            model=status.model,
            configured_model=common.model,
            sensitivity=status.sensitivity,
            swap_iq=common.swap_iq,
            swap_receivers=common.swap_receivers,
            gestures=common.gestures,
            arming_gesture=common.arming_gesture,
            labels=sensor.model.choice.gestures,
            enabled=sensor.switchboard.info().enabled,
            status=status,
            dial_gesture=common.dial_gesture,
            remarks=sensor.source.remarks,
            urgent_gestures=common.urgent_gestures,
            action_gestures=settings.action_gestures,
        )


def _fields(sensor: "Sensor") -> dict[str, Any]:
    common, model, choice = sensor.settings.common, sensor.model, sensor.model.choice
    board, pipeline, reporter, clips = (
        sensor.switchboard,
        sensor.pipeline,
        sensor.reporter,
        sensor.memory.clips,
    )
    warnings = (
        model.load_warning,
        model.rebuild_warning,
        board.warning,
        choice.warning,
        choice.unknown_gesture(sensor.settings),
        clips.warning if clips else None,
    )
    return sensor.condition()._asdict() | {
        "warning": ". ".join(filter(None, warnings)) or None,
        "paused": board.switches.paused,
        "paused_until": msgspec.to_builtins(board.switches.paused_until),
        "learning_room_until": choice.room_learning and choice.room_learning.until,
        "muted": reporter.viewers.muted,
        "armed": pipeline.armed,
        "model": choice.source if choice.model else None,
        "taught": choice.taught,
        "rebuilding": model.rebuilding,
        "sensitivity": board.sensitivity,
        "configured_sensitivity": common.sensitivity,
        "gestures_off": board.gestures_off,
        "configured_off": board.configured_off,
        "motion": reporter.moving,
        "last_motion": reporter.last_motion,
        "has_dial": pipeline.dial is not None,
        "dialling": pipeline.dialling,
        "group": common.group,
        "keeping_clips": clips is not None,
        "stream_s": pipeline.now_s,
        "counters": msgspec.structs.replace(
            reporter.counters, rejected=dict(reporter.counters.rejected), reconnects=sensor.source.reconnects
        ),
    }
