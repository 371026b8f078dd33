"""The daemon's log: plain in the journal, timed elsewhere, and never a flood."""

import logging
import os
import sys
from dataclasses import dataclass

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
