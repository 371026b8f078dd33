"""One sensor's switches as they are in force: its stored overrides, laid over its settings and its model."""

from radard.daemon.control import protocol
from radard.daemon.loop import Done, Worker
from radard.daemon.outputs.output import SensorInfo
from radard.daemon.policy import Rules
from radard.daemon.sensors.switches import Switches, SwitchFile
from radard.daemon.settings import SensorSettings
from radard.daemon.settings.models import ModelChoice


class Switchboard:
    def __init__(self, settings: SensorSettings, choice: ModelChoice, writer: Worker) -> None:
        self._file = SwitchFile(settings.folder, writer)
        self.switches = self._file.load()
        self.follow(settings, choice)

    def follow(self, settings: SensorSettings, choice: ModelChoice) -> None:
        self._settings, self._choice, self._file.folder = settings, choice, settings.folder
        self.configured_off = Switches().gestures_off(settings.common, self._choice.gestures)
        self.switches = self._file.reload(self.switches)
        if (switches := self._in_force(self.switches)) != self.switches:
            self.set(switches)

    def after(self, request: protocol.Switch) -> Switches:
        """What the switches would be. Raises RadardError if it cannot be done."""
        changed = self.switches.after(request, self._settings.common, self._choice.gestures)
        return self._in_force(changed)

    def set(self, switches: Switches, done: Done | None = None) -> None:
        """`done` follows when they are on the disk."""
        self.switches = switches
        self._file.save(switches, done)

    def retry_saving(self) -> None:
        self._file.retry(self.switches)

    @property
    def warning(self) -> str | None:
        return self._file.warning

    @property
    def sensitivity(self) -> float:
        return self.switches.effective_sensitivity(self._settings.common)

    @property
    def keep_clips(self) -> bool:
        own = self.switches.keep_clips
        return self._settings.common.keep_clips if own is None else own

    @property
    def gestures_off(self) -> tuple[str, ...]:
        return self.switches.gestures_off(self._settings.common, self._choice.gestures)

    def rules(self) -> Rules:
        model = self._choice.active_model
        # A stand-in may know gestures that the sensor has forgotten.
        forgotten = set(model.labels if model else ()).difference(self._choice.gestures)
        return self._settings.rules(
            forgotten.union(self.gestures_off), model.longest_hold_s if model else 0.0
        )

    def info(self) -> SensorInfo:
        common, off = self._settings.common, self.gestures_off
        return SensorInfo(
            name=common.name,
            labels=self._choice.gestures,
            enabled=tuple(name for name in self._choice.gestures if name not in off),
            arming_gesture=common.arming_gesture,
            dial_gesture=common.dial_gesture,
            group=common.group,
            configured_off=self.configured_off,
            urgent_gestures=common.urgent_gestures,
        )

    def _in_force(self, switches: Switches) -> Switches:
        return switches.following(self._choice.gesture_ids).prune_overrides(self._settings.common)
