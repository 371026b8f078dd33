"""A settings file with the models and keys that it names: all that the daemon needs from the disk."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from radard.daemon.outputs.zeromq.publisher import read_access
from radard.daemon.settings import Settings, SettingsError, load_settings
from radard.daemon.settings.models import ModelChoice, choose_model, teaching_stamp
from radard.errors import RadardError

if TYPE_CHECKING:
    from radard.daemon.outputs.zeromq.access import CurveAccess


@dataclass(frozen=True)
class Plan:
    settings: Settings
    # By sensor. A stamp is taken before its model is read, so that no change can slip between the two.
    stamps: dict[str, Hashable]
    models: dict[str, ModelChoice]
    access: "CurveAccess | None"


def load_plan(settings_path: Path | None, starting: bool = False) -> Plan:
    """A missing key refuses a reload, but not the start: the other outputs must work without it."""
    settings = load_settings(settings_path)
    try:
        stamps = {sensor.name: teaching_stamp(sensor) for sensor in settings.sensors}
        models = {sensor.name: choose_model(sensor) for sensor in settings.sensors}
        with suppress(*([RadardError] if starting else [])):
            return Plan(settings, stamps, models, read_access(settings.zmq))
        return Plan(settings, stamps, models, None)
    except RadardError as error:
        raise SettingsError(f"{settings.path}: {error}") from None
