"""The history's file, its entries, and reading them. None of this needs a running daemon."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec

from radard.errors import RadardError
from radard.events import describe_reason

FILE_NAME = "history.db"
FORMAT_VERSION = 1
# An id is a time, so the table needs no index, and a new entry writes a single page.
SCHEMA = "CREATE TABLE entries (id INTEGER PRIMARY KEY, kind TEXT, sensor TEXT, details TEXT)"
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)
# Every time zone's midnight falls on one.
QUARTER_HOUR = timedelta(minutes=15)
ROWS_AT_ONCE = 2000


class Kind(StrEnum):
    GESTURE = "gesture"
    REJECTED = "rejected"
    DIAL = "dial"
    STATE = "state"
    PAUSE = "pause"
    CHANGE = "change"
    ACTION = "action"
    DAEMON = "daemon"


def id_at(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


class Entry(msgspec.Struct, frozen=True):
    # Microseconds since 1970.
    id: int
    kind: str
    # Empty for an entry about the whole daemon.
    sensor: str
    details: dict[str, Any]

    @property
    def time(self) -> str:
        return (EPOCH + self.id * MICROSECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "time": self.time, "kind": self.kind, "sensor": self.sensor, **self.details}

    @property
    def words(self) -> str:
        facts = self.details
        match self.kind:
            case Kind.GESTURE:
                return f"{facts['gesture']} ({facts['confidence']:.0%})"
            case Kind.REJECTED:
                return f"rejected: {describe_reason(facts['reason'])} (nearest: {facts['gesture']})"
            case Kind.DIAL:
                return f"the dial moved {100 * facts['travel_m']:+.1f} cm"
            case Kind.STATE:
                return f"fault: {facts['problem']}" if facts["problem"] else "working"
            case Kind.PAUSE:
                return "paused" if facts["paused"] else "resumed"
            case Kind.ACTION:
                return f"action {facts['action']} failed: {facts['problem']}"
            case Kind.DAEMON:
                return "radard started" if facts["running"] else "radard stopped"
        return str(facts.get("what", self.kind))


@dataclass(frozen=True)
class Filter:
    """What is left out lets everything through. Entries about the whole daemon belong to every sensor."""

    sensor: str | None = None
    kinds: tuple[str, ...] = ()
    gesture: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def sql(self) -> tuple[str, list[object]]:
        conditions = {
            "sensor IN ('', ?)": self.sensor,
            "kind IN (SELECT value FROM json_each(?))": _json(self.kinds) if self.kinds else None,
            "json_extract(details, '$.gesture') = ?": self.gesture,
            "id >= ?": self.since and id_at(self.since),
            "id < ?": self.until and id_at(self.until),
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        return " AND ".join(given) or "1", list(given.values())


EVERYTHING = Filter()


class DayCount(msgspec.Struct, frozen=True):
    # Such as "2027-01-31".
    day: str
    counts: dict[str, int]


class History:
    """Each query has a connection of its own, so any thread may ask. A missing file is an empty history."""

    def __init__(self, state_folder: Path) -> None:
        self.path = state_folder / FILE_NAME

    def entries(
        self,
        wanted: Filter = EVERYTHING,
        before: int | None = None,
        limit: int | None = None,
        newest_first: bool = True,
    ) -> Iterator[Entry]:
        """`before` is an entry's id."""
        condition, values = wanted.sql()
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT * FROM entries WHERE id > ? AND id < ? AND {condition} ORDER BY id {order} LIMIT ?"
        after, before, left = -(1 << 62), before or 1 << 62, 1 << 62 if limit is None else limit
        # In pieces: a query left open by a pager would keep the daemon's log file from being emptied.
        while left > 0 and (rows := self._query(query, [after, before, *values, min(left, ROWS_AT_ONCE)])):
            for row_id, kind, sensor, details in rows:
                yield Entry(row_id, kind, sensor, msgspec.json.decode(details))
            after, before = (after, rows[-1][0]) if newest_first else (rows[-1][0], before)
            left -= ROWS_AT_ONCE

    def days(self, wanted: Filter = EVERYTHING, zone: tzinfo | None = None) -> list[DayCount]:
        """The days that have entries, oldest first, in `zone` or else in this machine's."""
        condition, values = wanted.sql()
        query = f"SELECT id / ?, kind, count(*) FROM entries WHERE {condition} GROUP BY 1, 2 ORDER BY 1"
        days: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for quarter, kind, count in self._query(query, [QUARTER_HOUR // MICROSECOND, *values]):
            days[(EPOCH + quarter * QUARTER_HOUR).astimezone(zone).date().isoformat()][kind] += count
        return [DayCount(day, dict(counts)) for day, counts in days.items()]

    def sensors(self) -> set[str]:
        return {name for [name] in self._query("SELECT DISTINCT sensor FROM entries WHERE sensor != ''", [])}

    def clear(self, sensor: str | None = None) -> None:
        """Removing the files works on a full disk and on a damaged file. The daemon then starts a new one."""
        if sensor:
            self._query("DELETE FROM entries WHERE sensor = ?", [sensor])
            self._query("PRAGMA wal_checkpoint(TRUNCATE)", [])
            return
        for suffix in (".damaged", "-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def connect(self) -> sqlite3.Connection:
        """It never creates the file."""
        database = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", uri=True, isolation_level=None)
        database.execute("PRAGMA secure_delete = FAST")
        return database

    def is_set_up(self, database: sqlite3.Connection) -> bool:
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise RadardError(f"{self.path} is from a newer radard; upgrade, or run `radard history --clear`")
        return bool(version)

    def _query(self, query: str, values: list[object]) -> list[Any]:
        try:
            self.path.stat()
            with closing(self.connect()) as database:
                return database.execute(query, values).fetchall() if self.is_set_up(database) else []
        except FileNotFoundError:
            return []
        except (PermissionError, sqlite3.OperationalError) as error:
            raise RadardError(
                f"cannot read {self.path} ({getattr(error, 'strerror', error)}); only the daemon's user and"
                " group may read it, and its disk must not be full"
            ) from None
        except sqlite3.DatabaseError:
            raise RadardError(f"{self.path} is damaged; `radard history --clear` starts a new one") from None


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
