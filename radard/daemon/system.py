"""What the daemon tells systemd, its log and the C library."""

import ctypes
import logging
import math
import os
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

FEEDS_PER_TIMEOUT = 5
MAX_STATUS_CHARACTERS = 1000
M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")

# Read before the daemon narrows its own for its private files. Setting it is the only way to read it.
os.umask(INHERITED_UMASK := os.umask(0o077))


def share_one_heap() -> None:
    """Otherwise each thread gets its own malloc arena, which keeps its peak size."""
    if _IS_GLIBC:
        _LIBC.mallopt(M_ARENA_MAX, 1)


def release_spare_memory() -> None:
    """Loading a model frees much that would otherwise stay resident."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)


class Notifier:
    """Tells systemd how the daemon is doing."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child process speaks for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self.feed_every_s = int(os.environ.pop("WATCHDOG_USEC", "0")) / 1e6 / FEEDS_PER_TIMEOUT or math.inf
        self._fed_s = 0.0
        self._status = ""
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    @property
    def supervised(self) -> bool:
        return bool(self._address)

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self._send(f"STATUS={' '.join(text.split())[:MAX_STATUS_CHARACTERS]}")

    def feed_watchdog(self, now_s: float) -> None:
        if now_s - self._fed_s >= self.feed_every_s:
            self._fed_s = now_s
            self._send("WATCHDOG=1")

    def _send(self, text: str) -> None:
        if self._address:
            with suppress(OSError):
                self._socket.sendto(text.encode(errors="replace"), self._address)


BURST_LINES = 10
REFILL_S = 300.0
# Pass as `extra` for a line that answers a person's action, and so must not be left out.
ALWAYS = {"always": True}
SYSLOG_LEVELS = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


@dataclass
class _Allowance:
    lines: float
    at_s: float
    left_out: int = 0


class FloodFilter(logging.Filter):
    """Each place in the code, for each sensor, gets a burst of lines and then a trickle."""

    def __init__(self) -> None:
        super().__init__()
        self._allowances: dict[tuple[str, int, object], _Allowance] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno == logging.DEBUG or hasattr(record, "always"):
            return True
        key = (record.pathname, record.lineno, getattr(record, "sensor", None))
        allowance = self._allowances.setdefault(key, _Allowance(BURST_LINES, record.created))
        earned = max(0.0, record.created - allowance.at_s) / REFILL_S
        allowance.lines, allowance.at_s = min(BURST_LINES, allowance.lines + earned), record.created
        if allowance.lines < 1:
            allowance.left_out += 1
            return False
        allowance.lines -= 1
        if allowance.left_out:
            record.remark = f" ({allowance.left_out} like this were left out)"
        elif allowance.lines < 1:
            record.remark = " (this keeps happening, so it will be logged less often)"
        allowance.left_out = 0
        return True


class LineFormatter(logging.Formatter):
    def __init__(self, journal: bool) -> None:
        super().__init__()
        self._journal = journal

    def format(self, record: logging.LogRecord) -> str:
        sensor = f"{name}: " if (name := getattr(record, "sensor", None)) else ""
        text = f"{sensor}{super().format(record)}{getattr(record, 'remark', '')}"
        if self._journal:
            return "\n".join(f"<{SYSLOG_LEVELS.get(record.levelno, 2)}>{line}" for line in text.splitlines())
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {level}{text}"


def start_logging(verbose: bool) -> None:
    stream = os.fstat(sys.stderr.fileno())
    handler = logging.StreamHandler()
    handler.setFormatter(
        LineFormatter(os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}")
    )
    handler.addFilter(FloodFilter())
    logging.basicConfig(handlers=[handler], level=logging.INFO)
    logging.getLogger("radard").setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.captureWarnings(True)
