"""Meters for CPU time and memory."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.rig.needs import SHARED

DATA = SHARED / "data"
LARGE = 10


@dataclass(frozen=True)
class Bench:
    folder: Path
    model: str
    seconds: float


@dataclass(frozen=True)
class Row:
    measure: str
    result: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    output: str = ""


def growth_rows(measure: Callable[[Path, int], Mapping[str, Cost]], bench: Bench) -> Iterator[Row]:
    """`measure` gets an empty folder, and a factor on the size of its inputs."""
    small, large = (measure(Path(tempfile.mkdtemp(dir=bench.folder)), times) for times in (1, LARGE))
    for name, cost in small.items():
        result = f"{cost.wall_s:.2f} s"
        if more := large.get(name):
            result += f"; tenfold, {more.wall_s:.2f} s on {more.cpu_s / more.wall_s:.1f} cores"
        yield Row(name, result)


def run_command(command: Sequence[object], env: Mapping[str, str] | None = None) -> Cost:
    """The cost of a whole process, start-up included."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began_s = time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=env
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - began_s
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, output.read())


class Meter:
    """Follows a running process and its children, from now."""

    def __init__(self, pid: int) -> None:
        parent = psutil.Process(pid)
        self._processes = [parent, *parent.children(recursive=True)]
        self._began_s, self._cpu_before_s = time.monotonic(), self._cpu_s()

    def core_percent(self) -> float:
        return 100 * (self._cpu_s() - self._cpu_before_s) / (time.monotonic() - self._began_s)

    def memory_mb(self) -> tuple[float, float]:
        """Resident, which counts shared libraries once for each process; and proportional."""
        memories = [process.memory_full_info() for process in self._processes]
        return sum(each.rss for each in memories) / 1e6, sum(each.pss for each in memories) / 1e6

    def _cpu_s(self) -> float:
        # The scheduler's count is in nanoseconds; the usual one moves in steps of 10 ms.
        files = (
            file for each in self._processes for file in Path(f"/proc/{each.pid}/task").glob("*/schedstat")
        )
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9
