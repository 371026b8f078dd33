"""An action that runs a program. No shell is involved, and facts reach it only through its environment."""

import logging
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.actions.settings import ActionSettings
from radard.daemon.system import INHERITED_UMASK
from radard.errors import RadardError

log = logging.getLogger(__name__)

MAX_RUNNING = 32
# From SIGTERM to SIGKILL: time for a script to put a relay back.
CLEAN_UP_S = 2.0
LOOK_EVERY_S = 0.02
MAX_LOGGED_LINES = 10
MAX_LINE_BYTES = 500
DISCARD_BYTES = 64 << 10
# With these, a program would speak to systemd in the daemon's name.
SYSTEMD_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC")
DESKTOP_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE")
SYSTEMCTL_TIMEOUT_S = 1.0

Process = subprocess.Popen[bytes]


class Programs:
    """All that commands have started and that is still running. It outlives a reload."""

    def __init__(self) -> None:
        self._running: set[Process] = set()

    def start(
        self, program: str, arguments: Sequence[str], folder: Path, environment: Mapping[str, str], stdin: int
    ) -> Process:
        if len(self._running) >= MAX_RUNNING:
            raise RadardError(
                f"{MAX_RUNNING} earlier commands are still running; close some, or set timeout_s"
            )
        try:
            process = subprocess.Popen(
                arguments,
                executable=program,
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=environment,
                umask=INHERITED_UMASK,
                start_new_session=True,
            )
        except OSError as error:
            raise RadardError(f"cannot start {program} ({error.strerror}); check its #! line") from None
        self._running.add(process)
        threading.Thread(target=self._watch, args=(process, Path(program).name), daemon=True).start()
        return process

    def close(self) -> None:
        terminate([process for process in self._running.copy() if process.poll() is None])

    def _watch(self, process: Process, name: str) -> None:
        assert process.stderr
        with process.stderr as errors:
            for _ in range(MAX_LOGGED_LINES):
                if line := errors.readline(MAX_LINE_BYTES).decode(errors="replace").strip():
                    # As a sensor does, each program gets its own allowance in the log.
                    log.warning("%s", line, extra={"sensor": name})
            while errors.read(DISCARD_BYTES):
                pass
        process.wait()
        self._running.discard(process)


def terminate(processes: Collection[Process]) -> None:
    """Ends them, and the programs that they have started."""

    def signal_groups(targets: Collection[Process], number: int) -> list[Process]:
        reached = []
        for process in targets:
            # An ended process counts as a member of its group until it is reaped.
            process.poll()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, number)
                reached.append(process)
        return reached

    left, by_s = signal_groups(processes, signal.SIGTERM), time.monotonic() + CLEAN_UP_S
    while (left := signal_groups(left, 0)) and time.monotonic() < by_s:
        time.sleep(LOOK_EVERY_S)
    signal_groups(left, signal.SIGKILL)


class Command:
    def __init__(self, action: ActionSettings, settings_folder: Path, programs: Programs) -> None:
        self._action, self._folder, self._programs = action, settings_folder, programs
        self._arguments = action.command or ()

    def check(self) -> None:
        find_program(self._arguments[0], self._folder)

    def perform(self, facts: Facts, start_by_s: float) -> None:
        told = {f"RADARD_{key.upper()}": "" if fact is None else str(fact) for key, fact in facts.items()}
        self.run(_desktop_variables() | told)

    def run(self, variables: Mapping[str, str], stdin: int = subprocess.DEVNULL) -> None:
        """Returns when the program has succeeded or has stayed open, or raises RadardError."""
        program = find_program(self._arguments[0], self._folder)
        environment = {name: value for name, value in os.environ.items() if name not in SYSTEMD_VARIABLES}
        process = self._programs.start(
            program, self._arguments, self._folder, {**environment, **variables}, stdin
        )
        try:
            code = process.wait(self._action.time_limit_s)
        except subprocess.TimeoutExpired:
            if self._action.may_stay_open:
                return
            terminate([process])
            raise RadardError(self._action.timed_out) from None
        if code:
            how = f"exited with status {code}" if code > 0 else f"was ended by signal {-code}"
            raise RadardError(f"{Path(program).name} {how}")


def _desktop_variables() -> dict[str, str]:
    """A user's service may start before the desktop, which then tells only systemd where its display is."""
    if "MANAGERPID" not in os.environ:
        return {}
    try:
        answer = subprocess.check_output(
            ["systemctl", "--user", "--output=json", "show-environment"],
            stderr=subprocess.DEVNULL,
            timeout=SYSTEMCTL_TIMEOUT_S,
        )
        known = msgspec.json.decode(answer, type=dict[str, str])
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}
    return {name: known[name] for name in DESKTOP_VARIABLES if name in known}


def find_program(name: str, settings_folder: Path) -> str:
    path = str(settings_folder / os.path.expanduser(name)) if "/" in name else name  # noqa: PTH111
    if found := shutil.which(path):
        return found
    if Path(path).is_absolute() and os.path.isfile(path):  # noqa: PTH113
        raise RadardError(f"{path} may not be run; allow that with chmod +x")
    if " " in name:
        raise RadardError(
            'there is no such program; give each argument its own quotes: ["playerctl", "next"]'
        )
    raise RadardError(f"there is no program {name!r}; install it, or give its whole path")
