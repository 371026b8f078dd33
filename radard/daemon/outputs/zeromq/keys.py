"""CURVE keys, in ZeroMQ's own certificate files."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

import zmq
from zmq.auth import load_certificate
from zmq.utils import z85

from radard.errors import RadardError
from radard.files import refuse_existing, write_atomically

KEY_CHARACTERS = 40
ENDINGS = (".key", ".key_secret")


@dataclass(frozen=True)
class KeyPair:
    public: bytes
    secret: bytes = field(repr=False)


def read_public_key(path: Path) -> bytes:
    return _read(path)[0]


def read_key_pair(path: Path) -> KeyPair:
    public, secret = _read(path)
    if secret is None:
        raise RadardError(f"{path} holds only a public key; name the .key_secret file here")
    return KeyPair(public, secret)


def _read(path: Path) -> tuple[bytes, bytes | None]:
    if not path.is_file():
        # Any other name might be a secret key, typed in place of its file.
        named = f"the key file {path}" if path.suffix in ENDINGS else "a key file"
        raise RadardError(f"{named} does not exist; make one with `radard keygen`, and give its path")
    try:
        keys = load_certificate(path)
        for key in filter(None, keys):
            if len(key) != KEY_CHARACTERS:
                raise ValueError
            z85.decode(key)
    except OSError as error:
        raise RadardError(f"cannot read the key file {path}: {error.strerror}") from None
    except (ValueError, KeyError, IndexError):
        raise RadardError(f"{path} is not a CURVE key file; make one with `radard keygen`") from None
    return keys


def write_key_pair(stem: Path, *, overwrite: bool = False) -> tuple[Path, Path]:
    """Make a pair, and return the public file and the secret one."""
    public_path, secret_path = (stem.with_name(stem.name + ending) for ending in ENDINGS)
    for path in (public_path, secret_path):
        refuse_existing(path, overwrite)
    public, secret = zmq.curve_keypair()
    public_text = b'curve\n    public-key = "%s"\n' % public
    with write_atomically(secret_path, overwrite=overwrite) as file:
        # A set-group-id folder, such as the service's /etc/radard, shares its files with that group.
        shared = stem.parent.stat().st_mode & stat.S_ISGID
        os.fchmod(file.fileno(), 0o640 if shared else 0o600)
        file.write(public_text + b'    secret-key = "%s"\n' % secret)
    with write_atomically(public_path, overwrite=overwrite) as file:
        file.write(public_text)
    return public_path, secret_path
