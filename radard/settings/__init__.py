"""The settings file: typed, and checked before anything runs."""

from radard.settings.loader import Settings, SettingsError, default_settings_path, load_settings
from radard.settings.sensor import SensorSettings

__all__ = ["SensorSettings", "Settings", "SettingsError", "default_settings_path", "load_settings"]
