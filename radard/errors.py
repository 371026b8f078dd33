"""The errors that a user can cause and cure."""


class RadardError(Exception):
    """Bad input. The message is shown as it is, so it names the cause and the cure."""


class DeviceError(RadardError):
    """A sensor is absent, lost or unusable for now; opening it again later may work."""
