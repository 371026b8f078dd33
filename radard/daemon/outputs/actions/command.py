"""An action that runs a program. No shell is involved, and facts reach it only through its environment."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.actions.settings import ActionSettings, find_program
from radard.errors import RadardError

# With these, a program would speak to systemd in the daemon's name.
SYSTEMD_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC")


class Command:
    def __init__(self, action: ActionSettings, settings_folder: Path) -> None:
        self._arguments, self._folder = action.command or (), settings_folder
        self._process: subprocess.Popen[bytes] | None = None

    def perform(self, facts: Facts, start_by_s: float) -> None:
        """Returns when the program has ended, or raises RadardError. Its errors go to our standard error."""
        program = find_program(self._arguments[0], self._folder)
        environment = {name: value for name, value in os.environ.items() if name not in SYSTEMD_VARIABLES}
        environment |= {
            f"RADARD_{key.upper()}": "" if fact is None else str(fact) for key, fact in facts.items()
        }
        try:
            self._process = subprocess.Popen(
                self._arguments,
                executable=program,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                cwd=self._folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise RadardError(f"cannot start {program} ({error.strerror}); check its #! line") from None
        code = self._process.wait()
        if code:
            how = f"exited with status {code}" if code > 0 else f"was ended by signal {-code}"
            raise RadardError(f"{Path(program).name} {how}")

    def interrupt(self) -> None:
        """From another thread. It also ends the programs that this one has started."""
        if (process := self._process) and process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
