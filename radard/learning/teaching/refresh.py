"""Brings a taught model up to date, and learns the room when the time for that is over.

The daemon runs this as a program, and so never loads the builder. It reads the sensor's report as
JSON on standard input, and takes the control socket as its argument.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import msgspec

import radard.progress
from radard.daemon.control.client import ControlClient
from radard.daemon.control.protocol import SensorReport
from radard.daemon.settings.taught import read_catalogue, read_room_learning
from radard.errors import RadardError
from radard.learning.teaching.draft import Draft, unusable_examples
from radard.learning.teaching.folder import changing
from radard.learning.teaching.room import hardest_moments, record_result
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.wording import describe_note, describe_risk
from radard.learning.teaching.words import ChangedError, plain_words

# Any later, and the daemon's last hour would hold time in which gestures were meant again.
ROOM_LATE_S = 60.0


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
            causes = "; ".join(map(describe_risk, unusable_examples(draft.left_out)))
            raise RadardError(
                f"the old model stays in use, since {causes}"
                " (`radard gestures rebuild` goes ahead without them)"
            )
        draft.save()
    return choice.outdated


def finish_room_learning(sensor: TaughtSensor) -> None:
    """If its time has come. Nobody is there to ask, so anything that needs asking is not saved."""
    request = read_room_learning(sensor.folder)
    if not request or request.overdue_s is None or request.overdue_s < 0:
        return

    def refuse_cancelled() -> None:
        if read_room_learning(sensor.folder) != request:
            raise ChangedError("it was cancelled")

    example = None
    try:
        if request.overdue_s > ROOM_LATE_S:
            raise RadardError("the daemon was not running when the time was up")
        proposal = Teacher(sensor).learn_room(hardest_moments(sensor, request.minutes))
        if proposal.risks:
            raise RadardError("; ".join(map(describe_risk, proposal.risks)))
        # The daemon takes the model up when this program ends.
        proposal.draft = replace(proposal.draft, sensor=replace(sensor, daemon=None))
        proposal.before_saving = refuse_cancelled
        result = " ".join([proposal.commit().lines[0], *map(describe_note, proposal.notes)])
        example = next(iter(proposal.draft.fresh))
    except (RadardError, OSError) as error:
        result = f"The room was not learned: {plain_words(error)}."
    record_result(sensor, request, result, example)


def main() -> int:
    # The daemon takes standard error for the cause of a failure.
    radard.progress.QUIET_S = math.inf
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
