"""The commands that look after a sensor, with a little and with much that is stored."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from radard.daemon.outputs.history.store import INSERT, History, open_database, set_up
from radard.recordings.sigmf import write_sigmf
from radard.simulator import VOCABULARIES, Scene, simulate
from tests.rig.daemon import Daemon
from tests.rig.needs import RADARD

from .measuring import Bench, Cost, Row, growth_rows, run_command

TAUGHT_GESTURES = 10
# With one more lesson, ten times as many are just under the limit of 1,000 examples.
REPETITIONS = 9.9
LESSON_REPETITIONS = 5
HISTORY_ENTRIES = 10_000
DETAILS = '{"gesture": "swipe", "confidence": 0.9, "start_s": 1.0, "end_s": 1.5}'


def on_a_sensor(bench: Bench) -> Iterator[Row]:
    return growth_rows(_measure, bench)


def _measure(folder: Path, times: int) -> dict[str, Cost]:
    stream, names = VOCABULARIES["hand"].format, list(VOCABULARIES["hand"].variants)[:TAUGHT_GESTURES]
    sensor = {"name": "desk", "driver": "simulate", "vocabulary": "hand", "carrier_hz": stream.carrier_hz}
    daemon = Daemon(folder, [sensor], action=[{"gesture": names[0], "command": ["true"]}])

    def run(*words: object, config: Path = daemon.config) -> Cost:
        return run_command([*RADARD, *words, "--config", config], daemon.env)

    def teach(name: str, count: int, seed: int) -> Cost:
        take = simulate(Scene("hand", seed=seed, person=1, gestures=(name,), rest_s=(1.5, 2)), count)
        path = write_sigmf(folder / f"{name}-{seed}", replace(take, annotations=()))
        return run("teach", name, "--from", path, "--yes")

    for name in names:
        teach(name, int(REPETITIONS * times), 1)
    _fill_history(daemon.state_folder, HISTORY_ENTRIES * times)
    costs = {
        "`teach`, five repetitions beside 100 examples": teach(names[0], LESSON_REPETITIONS, 2),
        "`gestures`": run("gestures"),
        "`gestures rename`": run("gestures", "rename", names[1], "other", "--yes"),
        "`history` of 10,000 entries": run("history", "--since", "30d", "--json"),
        "`history --days`": run("history", "--days"),
        "`backup`": run("backup", folder / "backup.zip"),
        "`restore`": run("restore", folder / "backup.zip", config=folder / "restored/radard.toml"),
        "`check`": run("check"),
    }
    with daemon:
        daemon.wait_state("ok")
        quick = (
            "status",
            "pause",
            "resume",
            "sensitivity 0.6",
            f"switch {names[2]} off",
            "reload",
            "trigger 1",
        )
        costs |= {f"`{each.split()[0]}`": run(*each.split()) for each in (*quick, "clips", "room")}
    return costs


def _fill_history(state_folder: Path, count: int) -> None:
    """With an entry every ten seconds, up to now."""
    ids = range(time.time_ns() // 1000, 0, -10_000_000)[:count]
    with closing(open_database(History(state_folder).path)) as database:
        set_up(database)
        database.execute("BEGIN")
        database.executemany(INSERT, [(each, "gesture", "desk", DETAILS) for each in reversed(ids)])
        database.execute("COMMIT")
