"""Which of two daemons with the same `node` may use it.

If both did, one room's gesture would work the other's lamp. So each says who it is when it connects, the
stronger claim is repeated, and the weaker daemon waits without touching anything. Names are random, because
a copied SD card has the same host name and machine id.
"""

import os
import re

# How long to wait for an objection, where the broker says that the node is online.
OBJECTION_S = 1.0
# A daemon that once gave way lets the other one restart without losing its place.
VACANT_S = 120.0


class Claim:
    def __init__(self) -> None:
        self.name = os.urandom(8).hex().encode()
        self.has_given_way = False

    def payload(self, holding: bool) -> bytes:
        """Of two payloads, the greater wins."""
        rank = 2 if holding else 0 if self.has_given_way else 1
        return b"%d %s" % (rank, self.name)

    def is_rival(self, payload: bytes) -> bool:
        return bool(re.fullmatch(rb"[012] [0-9a-f]{16}", payload)) and not payload.endswith(self.name)

    def wait_s(self, looks_taken: bool) -> float:
        return VACANT_S if self.has_given_way else OBJECTION_S * looks_taken
