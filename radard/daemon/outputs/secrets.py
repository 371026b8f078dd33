"""Secrets and certificates that the settings name. No message here quotes what a file holds."""

import os
import ssl
from pathlib import Path

from radard.errors import RadardError

MAX_SECRET_BYTES = 16 << 10


def credential_path(name: str, key: str, instead: str) -> Path:
    """`key` is the setting that named the credential, and `instead` the one that takes a file."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if not folder or not Path(folder, name).exists():
        raise RadardError(
            f"systemd gave radard no credential of the name in {key}; put the secret in a file of that name"
            f" in /etc/credstore and restart the service, or use {instead}"
        )
    return Path(folder, name)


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
