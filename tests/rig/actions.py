"""The output that performs actions, driven as the daemon drives it."""

import queue

from radard.daemon.outputs.actions.runner import ActionRunner
from radard.daemon.outputs.actions.settings import ActionSettings, KeyboardSettings
from radard.daemon.outputs.messages import DialMessage, GestureMessage, Stamper, StatusMessage
from radard.daemon.outputs.output import SensorInfo
from radard.daemon.settings.tables import convert

TIMES = {"confidence": 0.9, "start_s": 1.0, "end_s": 1.5, "emitted_s": 1.7}
stamp = Stamper().stamp


def append(words, name="out"):
    return ["sh", "-c", f'printf "%s\\n" "{words}" >> {name}']


class Actions:
    def __init__(self, folder, tables, **keyboard):
        self.folder, self.failures, self._keyboard = folder, [], KeyboardSettings(**keyboard)
        self.runner = ActionRunner(folder, folder, lambda *failure: self.failures.append(failure))
        self.reload(*tables)

    def reload(self, *tables):
        # So that a loaded machine drops nothing.
        actions = [convert({"max_delay_s": 30} | table, ActionSettings, self.folder) for table in tables]
        self.runner.configure(actions, self._keyboard)

    def announce(self, *sensors):
        self.runner.announce([SensorInfo(name) for name in sensors])

    def gesture(self, name="tap_in", sensor="desk"):
        self.runner.publish(stamp(GestureMessage, sensor, gesture=name, **TIMES))

    def dial(self, *travels_cm, phase="move"):
        for travel_cm in travels_cm:
            self.runner.publish(
                stamp(DialMessage, "desk", phase=phase, travel_m=travel_cm / 100, emitted_s=0)
            )

    def status(self, state="ok", sensor="desk", **fields):
        self.runner.publish(StatusMessage(sensor=sensor, time="", seq=1, run="r", state=state, **fields))

    def attempt(self, name="1"):
        """The problem, if any. By then, all that the action had due is done."""
        outcome = queue.SimpleQueue()
        self.runner.try_action(name, outcome.put)
        return outcome.get(timeout=30)

    def settle(self):
        """Wait until nothing is running or waiting."""
        with self.runner.changed:
            assert self.runner.changed.wait_for(lambda: all(each.idle for each in self.runner._actions), 30)

    def lines(self, name="out"):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []
