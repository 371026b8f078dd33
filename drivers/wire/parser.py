"""What every wire format offers."""

from typing import Protocol

from radard.stream import Gap, Rows

# Where samples are numbered, the next good one says what was lost, and text between them costs nothing.
# Only after this many bytes with no good sample is the fault itself reported.
MAX_UNPARSED_BYTES = 4096


class Parser(Protocol):
    def feed(self, received: bytes) -> list[Rows | Gap]:
        """Take the next bytes, cut anywhere."""
