"""Which settings would read these bytes?"""

import json

import numpy as np

from radard.stream import Gap, Rows

from .checked_frames import CheckedFrameParser
from .csv_lines import CsvParser
from .decoder import MAX_COLUMNS, Decoder

MIN_SAMPLES = 10
COLUMN_KEYS = {1: "receivers = 1, quadrature = false", 2: "receivers = 1", 4: "receivers = 2"}
COLUMN_NAMES = {1: ["i"], 2: ["i", "q"], 4: ["i1", "q1", "i2", "q2"]}


def reads_well(decoder: Decoder, received: bytes) -> bool:
    """Whether it finds samples, and takes no time stamp for one."""
    rows = _rows(decoder, received)
    return rows is not None and not _counts_up(np.hstack([rows.real, rows.imag])).any()


def guess_format(received: bytes) -> str | None:
    """As TOML keys. A board's own binary frame cannot be told from its bytes."""
    for columns in range(1, MAX_COLUMNS + 1):
        for name, parser in (("csv", CsvParser(columns)), ("framed", CheckedFrameParser(columns))):
            if (rows := _rows(parser, received)) is not None:
                return f'format = "{name}", {_column_keys(_counts_up(rows).tolist())}'
    return None


def _column_keys(is_time: list[bool]) -> str:
    signals = is_time.count(False)
    if signals not in COLUMN_KEYS:
        return f"and columns with a name for each of its {len(is_time)} numbers"
    if signals == len(is_time):
        return COLUMN_KEYS[signals]
    names = iter(COLUMN_NAMES[signals])
    return f"{COLUMN_KEYS[signals]}, columns = {json.dumps(['skip' if t else next(names) for t in is_time])}"


def _rows(reader: Decoder | CsvParser | CheckedFrameParser, received: bytes) -> Rows | None:
    items = reader.feed(received)
    lost = sum(max(1, item.lost_samples) for item in items if isinstance(item, Gap))
    runs = [item for item in items if not isinstance(item, Gap)]
    return np.concatenate(runs) if sum(map(len, runs)) > MIN_SAMPLES + 4 * lost else None


def _counts_up(rows: Rows) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """For each column, whether it is a time or a counter, which may wrap."""
    steps = np.diff(rows, axis=0)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return np.asarray((rises >= MIN_SAMPLES) & (falls <= rises / 50))
