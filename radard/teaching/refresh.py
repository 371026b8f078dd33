"""Brings a taught model up to date. The daemon runs this as a program, and so never loads the builder.

It reads the sensor's report as JSON on standard input, and takes the control socket as its argument.
"""

import sys
from pathlib import Path

import msgspec

from radard.control.client import ControlClient
from radard.control.protocol import SensorReport
from radard.errors import RadardError
from radard.settings.taught import read_catalogue
from radard.teaching.draft import Draft, describe_left_out
from radard.teaching.folder import changing
from radard.teaching.sensor import TaughtSensor
from radard.teaching.teacher import finish_room_learning


def refresh(sensor: TaughtSensor) -> str | None:
    """Returns why the model was built again, if it was."""
    if not ((choice := sensor.taught_choice()) and choice.outdated):
        return None
    with changing(sensor.folder):
        # Whoever held the lock may have done it.
        if not ((choice := sensor.taught_choice()) and choice.outdated):
            return None
        draft = Draft.build(sensor, read_catalogue(sensor.folder))
        unshown = {each.label for each in draft.left_out} - {each.label for each in draft.examples}
        if unshown & set(choice.labels):
            raise RadardError(
                f"the old model stays in use, since {'; '.join(describe_left_out(draft.left_out))}"
                " (`radard gestures rebuild` goes ahead without them)"
            )
        draft.save()
    return choice.outdated


def main() -> int:
    daemon = ControlClient(Path(sys.argv[1])) if sys.argv[1:] else None
    sensor = TaughtSensor.from_report(msgspec.json.decode(sys.stdin.buffer.read(), type=SensorReport), daemon)
    try:
        finish_room_learning(sensor)
        refresh(sensor)
    except (RadardError, OSError) as error:
        print(" ".join(str(error).split()), file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
