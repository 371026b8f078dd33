"""The password and certificates that [mqtt] names. No message here quotes what a file holds."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from radard.daemon.outputs.mqtt.settings import MqttSettings
from radard.daemon.outputs.secrets import credential_path, describe_tls_file_error, read_secret, tls_context
from radard.errors import RadardError


@dataclass(frozen=True)
class Credentials:
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None


def read_credentials(settings: MqttSettings) -> Credentials:
    # First, since outside the service its credential is not to be had.
    tls = _tls(settings) if settings.uses_tls else None
    path = settings.password_file
    if settings.password_credential:
        path = credential_path(settings.password_credential, "[mqtt] password_credential", "password_file")
    return Credentials(_read_password(path) if path else None, tls)


def _read_password(path: Path) -> str:
    password = read_secret(path, "[mqtt] password_file")
    if not password or "\n" in password:
        raise RadardError("the MQTT password's file must hold the password alone, on one line")
    return password


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    context = tls_context(settings.ca_file, "[mqtt] ca_file")
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, _refuse_passphrase)
        except OSError as error:
            cause = describe_tls_file_error(error)
            raise RadardError(f"cannot use [mqtt] cert_file and key_file: {cause}") from None
    return context


def _refuse_passphrase() -> NoReturn:
    """OpenSSL would otherwise wait for one on the terminal."""
    raise RadardError("[mqtt] key_file has a passphrase; remove it with `openssl pkey`")
