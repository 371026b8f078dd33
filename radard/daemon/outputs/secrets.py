"""Secrets and certificates that the settings name. No message here quotes what a file holds."""

import os
import ssl
from pathlib import Path

from radard.errors import RadardError

MAX_SECRET_BYTES = 16 << 10
SYSTEM_STORE = Path("/etc/credstore")
# What systemd/radard.service loads from there, and where it appears while the service runs.
SERVICE_CREDENTIALS = ("radard.mqtt-password", "radard.action-headers")
LOADED_CREDENTIALS = Path("/run/credentials/radard.service")


class MissingCredentialError(RadardError):
    def __init__(self, name: str, key: str, instead: str) -> None:
        super().__init__(
            f"there is no credential of the name in {key}; put the secret in a file of that name in"
            f" {credential_stores()[0]}, or for the system's service in {SYSTEM_STORE} and restart it;"
            f" or use {instead}"
        )
        self.name, self.key = name, key


def credential_stores() -> list[Path]:
    """Where people put credentials: for their own daemon, and for the system's service."""
    return [Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "credstore", SYSTEM_STORE]


def credential_path(name: str, key: str, instead: str) -> Path:
    """`key` is the setting that named the credential, and `instead` the one that takes a file.

    Before version 256, systemd loads no credentials from a user's store, so radard looks there itself.
    """
    given = os.environ.get("CREDENTIALS_DIRECTORY")
    for folder in (*([Path(given)] if given else []), credential_stores()[0]):
        if os.path.exists(folder / name):  # noqa: PTH110  It never raises.
            return folder / name
    raise MissingCredentialError(name, key, instead)


def check_service_credential(missing: MissingCredentialError) -> str | None:
    """For `radard check` outside the system's service. Raises `missing`, or says what it could not see."""
    if not (missing.name in SERVICE_CREDENTIALS or os.path.exists(LOADED_CREDENTIALS / missing.name)):  # noqa: PTH110
        return f"the service does not load the name in {missing.key} unless you add LoadCredential= for it"
    for folder in (LOADED_CREDENTIALS, SYSTEM_STORE):
        try:
            if (folder / missing.name).exists():
                return None
        except PermissionError:
            if folder == SYSTEM_STORE:
                return f"only root can see whether {missing.key} is in {SYSTEM_STORE}; check again with sudo"
    raise missing


def read_secret(path: Path, key: str) -> str:
    # The path is not quoted either: the usual mistake is to type the secret itself there.
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SECRET_BYTES + 1)
        if len(content) > MAX_SECRET_BYTES:
            raise RadardError(f"the file named by {key} must hold the secret alone, within 16 KiB")
        return content.decode("utf-8-sig").strip("\r\n")
    except OSError as error:
        raise RadardError(f"cannot read the file named by {key}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RadardError(f"the file named by {key} is not UTF-8 text; save it as UTF-8") from None


def tls_context(ca_file: Path | None, key: str) -> ssl.SSLContext:
    """It verifies the server's chain and name."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise RadardError(f"cannot use {key} {ca_file}: {describe_tls_file_error(error)}") from None
    # From 3.13, Python demands extensions that home-made certificates lack, such as mosquitto-tls(7)'s.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def describe_tls_file_error(error: OSError) -> str | None:
    return (
        "not PEM, or not the right certificate or key" if isinstance(error, ssl.SSLError) else error.strerror
    )
