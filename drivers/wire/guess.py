"""Which settings would read these bytes?"""

from radard.stream import Gap

from .checked_frames import CheckedFrameParser
from .csv_lines import CsvParser
from .decoder import MAX_COLUMNS, Decoder

LEAST_SAMPLES = 10
COLUMN_KEYS = {1: "receivers = 1, quadrature = false", 2: "receivers = 1", 4: "receivers = 2"}


def reads_well(reader: Decoder | CsvParser | CheckedFrameParser, received: bytes) -> bool:
    items = reader.feed(received)
    lost = sum(max(1, item.lost_samples) for item in items if isinstance(item, Gap))
    return sum(len(item) for item in items if not isinstance(item, Gap)) > LEAST_SAMPLES + 4 * lost


def guess_format(received: bytes) -> str | None:
    """As TOML keys. A board's own binary frame cannot be told from its bytes."""
    for columns in range(1, MAX_COLUMNS + 1):
        for name, parser in (("csv", CsvParser(columns)), ("framed", CheckedFrameParser(columns))):
            if reads_well(parser, received):
                layout = COLUMN_KEYS.get(
                    columns, f"and columns with a name for each of its {columns} numbers"
                )
                return f'format = "{name}", {layout}'
    return None
