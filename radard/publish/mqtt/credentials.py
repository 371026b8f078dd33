"""The password and certificates that the settings name. No message here quotes what a file holds."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from radard.errors import RadardError
from radard.publish.mqtt.settings import MqttSettings

MAX_PASSWORD_BYTES = 16 << 10


@dataclass(frozen=True)
class Credentials:
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None


def read_credentials(settings: MqttSettings) -> Credentials:
    path = settings.password_file
    if settings.password_credential:
        path = _credential_path(settings.password_credential)
    return Credentials(_read_password(path) if path else None, _tls(settings) if settings.uses_tls else None)


def check_files(settings: MqttSettings) -> None:
    """All that can be checked from outside the service, where its systemd credential is not to be had."""
    if settings.password_file:
        _read_password(settings.password_file)
    if settings.uses_tls:
        _tls(settings)


def _credential_path(name: str) -> Path:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if not folder or not Path(folder, name).exists():
        raise RadardError(
            "systemd gave radard no credential of the name in [mqtt] password_credential; "
            "put the password in a file of that name in /etc/credstore and restart the service, "
            "or use password_file"
        )
    return Path(folder, name)


def _read_password(path: Path) -> str:
    # The path is not quoted either: the usual mistake is to type the password itself there.
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PASSWORD_BYTES + 1)
        password = content.decode("utf-8-sig").strip("\r\n")
    except OSError as error:
        raise RadardError(f"cannot read the file named by [mqtt] password_file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RadardError("the MQTT password's file is not UTF-8 text; save it as UTF-8") from None
    if not password or "\n" in password or len(content) > MAX_PASSWORD_BYTES:
        raise RadardError("the MQTT password's file must hold the password alone, on one line, within 16 KiB")
    return password


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise RadardError(f"cannot use [mqtt] ca_file {settings.ca_file}: {_cause(error)}") from None
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, _refuse_passphrase)
        except OSError as error:
            raise RadardError(f"cannot use [mqtt] cert_file and key_file: {_cause(error)}") from None
    return context


def _cause(error: OSError) -> str | None:
    return (
        "not PEM, or not the right certificate or key" if isinstance(error, ssl.SSLError) else error.strerror
    )


def _refuse_passphrase() -> NoReturn:
    """OpenSSL would otherwise wait for one on the terminal."""
    raise RadardError("[mqtt] key_file has a passphrase; remove it with `openssl pkey`")
