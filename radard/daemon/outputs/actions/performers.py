"""What carries an action out. Each kind is imported only when it is wanted, to keep the daemon small."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from radard.daemon.outputs.actions.command import Command, Programs
from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.actions.settings import ActionSettings, KeyboardSettings, SoundAction

if TYPE_CHECKING:
    from radard.daemon.outputs.actions.keyboard import Keyboard


class Performer(Protocol):
    """Both methods raise RadardError."""

    def check(self) -> None:
        """Name a program, file or device that is missing."""

    def perform(self, facts: Facts, start_by_s: float) -> None: ...


class Performers:
    """Makes them, and holds what they share."""

    def __init__(self, settings_folder: Path) -> None:
        self._folder, self._programs = settings_folder, Programs()
        self._keyboard: Keyboard | None = None

    def use_keyboard(self, settings: KeyboardSettings, actions: Sequence[ActionSettings]) -> None:
        wanted = any(action.uses_keyboard for action in actions)
        if self._keyboard and not (wanted and self._keyboard.settings == settings):
            self._keyboard.close()
            self._keyboard = None
        if wanted and not self._keyboard:
            from radard.daemon.outputs.actions.keyboard import create_keyboard

            self._keyboard = create_keyboard(settings, self._folder)

    def create(self, action: ActionSettings) -> Performer:
        if action.url:
            from radard.daemon.outputs.actions.web import WebRequest

            return WebRequest(action)
        if self._keyboard and action.uses_keyboard:
            from radard.daemon.outputs.actions.keyboard import Keystroke

            return Keystroke(action, self._keyboard)
        command = Command(action, self._folder, self._programs)
        if isinstance(action, SoundAction):
            from radard.daemon.outputs.actions.sounds import Sounds

            return Sounds(command, action.volume)
        return command

    def check(self, action: ActionSettings, for_service: bool) -> None:
        """For `radard check`, which opens no device."""
        if self._keyboard and action.uses_keyboard:
            self._keyboard.check(action, for_service)
        else:
            self.create(action).check()

    def close(self) -> None:
        if self._keyboard:
            self._keyboard.close()
        self._programs.close()
