"""Deletes old entries, by a time that a wrong clock cannot move far.

To the history, a clock that is weeks fast looks like a computer that was off for weeks. So a leap forward
is believed only after the daemon has run for a day with it.
"""

import sqlite3
from datetime import UTC, datetime, timedelta

from radard.daemon.outputs.history.store import id_at

CONFIRM_LEAP_S = 86_400.0
# A smaller leap, as a share of the time that entries are kept, is believed at once.
HARMLESS_SHARE = 0.05


def start_clock(database: sqlite3.Connection) -> None:
    """Call before this run's first entry, whose time may be wrong."""
    database.execute(
        "CREATE TABLE IF NOT EXISTS clock AS"
        f" SELECT coalesce(max(id), {id_at(datetime.now(UTC))}) AS believed, 0.0 AS doubted_s FROM entries"
    )


def expire(database: sqlite3.Connection, keep_days: float, ran_s: float) -> int:
    """`ran_s` is the running time since the last call. Returns the id from which entries are kept."""
    now, keep = id_at(datetime.now(UTC)), timedelta(days=keep_days) // timedelta(microseconds=1)
    believed, doubted_s = database.execute("SELECT believed, doubted_s FROM clock").fetchone()
    believed, doubted_s = believed + round(1e6 * ran_s), doubted_s + ran_s
    if now - believed <= HARMLESS_SHARE * keep or doubted_s >= CONFIRM_LEAP_S:
        # A clock that is behind, as a Pi's is at its start, does not take the believed time back.
        believed, doubted_s = max(now, believed), 0.0
    oldest: int = min(now, believed) - keep
    with database:
        database.execute("BEGIN IMMEDIATE")
        database.execute("UPDATE clock SET believed = ?, doubted_s = ?", [believed, doubted_s])
        database.execute("DELETE FROM entries WHERE id < ?", [oldest])
    return oldest
