"""The settings file: typed, and checked before anything runs."""

from radard.daemon.settings.loader import Settings, SettingsError, default_settings_path, load_settings
from radard.daemon.settings.sensor import SensorSettings

__all__ = ["SensorSettings", "Settings", "SettingsError", "default_settings_path", "load_settings"]
