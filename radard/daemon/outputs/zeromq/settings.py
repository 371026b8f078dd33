"""The [zmq] table."""

from ipaddress import ip_address
from pathlib import Path

import msgspec

DEFAULT_ADDRESS = "tcp://127.0.0.1:5556"
IPC = "ipc://"
MAX_SOCKET_PATH_BYTES = 107


class ZmqSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    bind: str = DEFAULT_ADDRESS
    secret_key_file: Path | None = None
    allowed_clients: tuple[Path, ...] = ()
    open: bool = False

    def __post_init__(self) -> None:
        local = is_local(self.bind)
        if self.secret_key_file and not self.allowed_clients:
            raise ValueError("secret_key_file needs allowed_clients, the public key files of the subscribers")
        if self.allowed_clients and not self.secret_key_file:
            raise ValueError("allowed_clients needs secret_key_file; make one with `radard keygen`")
        if self.open and self.secret_key_file:
            raise ValueError("open = true contradicts secret_key_file; remove one of them")
        if not (local or self.open or self.secret_key_file):
            raise ValueError(
                f"{self.bind} can be reached from the network; set secret_key_file and allowed_clients"
                " (see `radard keygen`), or open = true to let anyone there see your gestures"
            )


def is_local(address: str) -> bool:
    """Whether only this machine can reach the address. Raises ValueError if it is not one."""
    if address.startswith(IPC):
        path = address.removeprefix(IPC)
        if not path.startswith("/") or len(path.encode()) > MAX_SOCKET_PATH_BYTES:
            raise ValueError(f"{address} needs an absolute path of {MAX_SOCKET_PATH_BYTES} bytes at most")
        return True
    host, _, port = address.removeprefix("tcp://").rpartition(":")
    if not (address.startswith("tcp://") and host and port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError(f"{address!r} is not an address like {DEFAULT_ADDRESS} or ipc:///run/radard/events")
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in ("localhost", "lo")
