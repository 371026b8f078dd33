"""The history's file, its entries, and reading them. None of this needs a running daemon."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from radard.daemon.outputs.history.salvage import PAGE_BYTES, surviving_rows
from radard.errors import RadardError
from radard.events import describe_reason

FILE_NAME = "history.db"
FORMAT_VERSION = 1
# An id is a time, so the table needs no index, and a new entry writes a single page.
SCHEMA = "CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, kind TEXT, sensor TEXT, details TEXT)"
INSERT = "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)"
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)
# Every time zone's midnight falls on one.
QUARTER_HOUR = timedelta(minutes=15)
ROWS_AT_ONCE = 2000
# A higher version is a damaged byte.
HIGHEST_VERSION = 100
NOT_DAMAGE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
)

T = TypeVar("T")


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
                if until := facts.get("until"):
                    return f"paused until {datetime.fromisoformat(until).astimezone():%a %H:%M}"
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


class DamageError(sqlite3.DatabaseError):
    """SQLite has read the file, and it does not hold what radard wrote."""


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF not in NOT_DAMAGE


def decode_row(row: tuple[Any, ...]) -> Entry:
    try:
        entry = Entry(row[0], row[1].decode(), row[2].decode(), msgspec.json.decode(row[3], type=dict))
        _ = entry.time, entry.words, entry.kind != Kind.REJECTED or float(entry.details["confidence"])
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise DamageError from None
    return entry


class History:
    """Each query has a connection of its own. A missing file is an empty history.

    Of a damaged file it gives every entry that can still be read.
    """

    def __init__(self, state_folder: Path) -> None:
        self.path = state_folder / FILE_NAME
        self._salvaged: sqlite3.Connection | None = None

    @property
    def damaged(self) -> bool:
        """Whether a query has met damage."""
        return self._salvaged is not None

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

        def decode(rows: list[Any]) -> list[Entry]:
            ids: list[Any] = [after, *(row[0] for row in (reversed(rows) if newest_first else rows)), before]
            if ids != sorted(ids):
                raise DamageError
            return list(map(decode_row, rows))

        # In pieces: a query left open by a pager would keep the daemon's log file from being emptied.
        while left > 0:
            found = self._query(query, [after, before, *values, min(left, ROWS_AT_ONCE)], decode)
            yield from found
            if len(found) < ROWS_AT_ONCE:
                return
            after, before = (after, found[-1].id) if newest_first else (found[-1].id, before)
            left -= ROWS_AT_ONCE

    def days(self, wanted: Filter = EVERYTHING, zone: tzinfo | None = None) -> list[DayCount]:
        """The days that have entries, oldest first, in `zone` or else in this machine's."""
        condition, values = wanted.sql()
        query = f"SELECT id / ?, kind, count(*) FROM entries WHERE {condition} GROUP BY 1, 2 ORDER BY 1"

        def decode(rows: list[Any]) -> list[DayCount]:
            days: defaultdict[str, Counter[str]] = defaultdict(Counter)
            for quarter, kind, count in rows:
                days[(EPOCH + quarter * QUARTER_HOUR).astimezone(zone).date().isoformat()][kind.decode()] += (
                    count
                )
            return [DayCount(day, dict(counts)) for day, counts in days.items()]

        return self._query(query, [QUARTER_HOUR // MICROSECOND, *values], decode)

    def sensors(self) -> set[str]:
        query = "SELECT DISTINCT sensor FROM entries WHERE sensor != ''"
        return set(self._query(query, [], lambda rows: [name.decode() for [name] in rows]))

    def clear(self, sensor: str | None = None) -> None:
        """Removing the files works on a full disk and on a damaged file. The daemon then starts a new one."""
        if sensor:
            self._query("DELETE FROM entries WHERE sensor = ?", [sensor], list)
            self._query("PRAGMA wal_checkpoint(TRUNCATE)", [], list)
            if self.damaged:
                raise RadardError(
                    f"{self.path} is damaged; restart the daemon to mend it, or clear all of it"
                )
        for suffix in (".damaged",) if sensor else (".damaged", "-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def salvage_into(self, database: sqlite3.Connection) -> int:
        """Fills an empty database with the entries that can be read, and returns how many."""

        def rows() -> Iterator[tuple[object, ...]]:
            for row in surviving_rows(self.path):
                with suppress(DamageError):
                    entry = decode_row(row)
                    yield entry.id, entry.kind, entry.sensor, row[3].decode()

        set_up(database)
        with database:
            database.execute("BEGIN")
            return database.executemany(INSERT, rows()).rowcount

    def copy_into(self, other: "History") -> int:
        """Adds the entries that it lacks, and returns how many. A daemon may be writing to either."""
        with suppress(FileExistsError):
            other.path.touch(0o660, exist_ok=False)
        entries = self.entries(newest_first=False)
        rows = ((each.id, each.kind, each.sensor, _json(each.details)) for each in entries)
        try:
            with closing(other.connect()) as database, database:
                if not other.is_set_up(database):
                    set_up(database)
                database.execute("BEGIN IMMEDIATE")
                return database.executemany(INSERT, rows).rowcount
        except sqlite3.Error as error:
            cure = "start the daemon to mend it" if is_damage(error) else error
            raise RadardError(f"cannot write {other.path}: {cure}") from None

    def connect(self) -> sqlite3.Connection:
        """It never creates the file."""
        database = open_database(f"{self.path.absolute().as_uri()}?mode=rw")
        try:
            database.execute("PRAGMA secure_delete = FAST")
        except BaseException:
            database.close()
            raise
        return database

    def is_set_up(self, database: sqlite3.Connection) -> bool:
        [version] = database.execute("PRAGMA user_version").fetchone()
        if FORMAT_VERSION < version <= HIGHEST_VERSION:
            raise RadardError(f"{self.path} is from a newer radard; upgrade, or run `radard history --clear`")
        # One statement, since the daemon may be setting the file up.
        query = "SELECT (SELECT count(*) FROM sqlite_master), user_version FROM pragma_user_version"
        tables, version = database.execute(query).fetchone()
        if version != (FORMAT_VERSION if tables else 0):
            raise DamageError
        return bool(tables)

    def _query(self, query: str, values: list[object], decode: Callable[[list[Any]], list[T]]) -> list[T]:
        try:
            if not self._salvaged:
                self.path.stat()
                try:
                    with closing(self.connect()) as database:
                        return decode(
                            database.execute(query, values).fetchall() if self.is_set_up(database) else []
                        )
                except (sqlite3.Error, ValueError, AttributeError, OverflowError) as error:
                    if isinstance(error, sqlite3.Error) and not is_damage(error):
                        raise
                salvaged = open_database(":memory:")
                self.salvage_into(salvaged)
                self._salvaged = salvaged
            return decode(self._salvaged.execute(query, values).fetchall())
        except FileNotFoundError:
            return []
        except (PermissionError, sqlite3.OperationalError) as error:
            raise RadardError(
                f"cannot read {self.path} ({getattr(error, 'strerror', error)}); only the daemon's user and"
                " group may read it, and its disk must not be full"
            ) from None


def open_database(name: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(name, uri=True, isolation_level=None)
    # Or one bad byte would fail a whole query.
    database.text_factory = bytes
    return database


def set_up(database: sqlite3.Connection) -> None:
    database.executescript(
        f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
        f"BEGIN IMMEDIATE; {SCHEMA}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
