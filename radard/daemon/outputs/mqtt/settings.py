"""The [mqtt] table. Every daemon imports this, so it leaves paho and ssl alone."""

import re
from pathlib import Path
from typing import Annotated

import msgspec

PLAIN_PORT = 1883
TLS_PORT = 8883


class MqttSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str
    # No default: host names repeat ("raspberrypi"), and then one room's gesture works another's lamp.
    node: str
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    username: str | None = None
    password_file: Path | None = None
    password_credential: str | None = None
    tls: bool | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    discovery: bool = True
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        # The host is never quoted back, since a URL typed there may hold a password.
        if not re.fullmatch(
            r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-fA-F]*(:[\da-fA-F.]*){2,7}", self.host, re.A
        ):
            raise ValueError("host takes only the broker's name or address; port and tls have their own keys")
        if not 0 < len(self.node.strip()) <= 64:
            raise ValueError('node needs 1 to 64 characters that name this daemon, such as "kitchen"')
        if not re.fullmatch(r"[\w.-]{1,64}(/[\w.-]{1,64}){0,7}", self.discovery_prefix):
            raise ValueError('discovery_prefix must be a plain topic, such as "homeassistant"')
        if self.password_file and self.password_credential:
            raise ValueError("give password_file or password_credential, not both")
        if (self.password_file or self.password_credential) and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need TLS; remove them, or remove tls = false")

    @property
    def uses_tls(self) -> bool:
        if self.tls is None:
            return bool(self.ca_file or self.cert_file) or self.port == TLS_PORT
        return self.tls

    @property
    def broker_port(self) -> int:
        return self.port or (TLS_PORT if self.uses_tls else PLAIN_PORT)
