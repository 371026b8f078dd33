"""Lends one sensor's samples and findings to clients of the control socket."""

import time

from radard.control import protocol
from radard.control.server import Client
from radard.events import Finding, Rejection
from radard.publish.messages import DialMessage
from radard.stream import Samples

# A forgotten or suspended client must not leave the switch dead.
LONGEST_MUTE_S = 600.0


class Loans:
    """A client that falls behind misses items, and sees from the positions how many."""

    def __init__(self) -> None:
        self._borrowers: dict[Client, protocol.Borrow] = {}

    def __bool__(self) -> bool:
        return bool(self._borrowers)

    @property
    def muted(self) -> bool:
        return any(
            request.mute and not client.stalled and time.monotonic() - client.connected_s < LONGEST_MUTE_S
            for client, request in self._borrowers.items()
        )

    def add(self, client: Client, request: protocol.Borrow) -> None:
        self._borrowers[client] = request
        client.on_close = lambda closed: self._borrowers.pop(closed, None)

    def offer(self, reply: protocol.Reply) -> None:
        for client in list(self._borrowers):
            client.offer(reply)

    def lend_samples(self, samples: Samples, position: int) -> None:
        if self._borrowers:
            self.offer(protocol.LentSamples(position, samples.astype(protocol.SAMPLE_TYPE).tobytes()))

    def lend_finding(self, finding: Finding, to_muting: Finding) -> None:
        """A client that holds gestures back gets them itself, as they were recognised."""
        for client, request in list(self._borrowers.items()):
            if request.findings:
                client.offer(_lent(to_muting if request.mute else finding))

    def lend_dial(self, message: DialMessage) -> None:
        for client, request in list(self._borrowers.items()):
            if request.dial:
                client.offer(protocol.LentDial(message))

    def recall(self, why: str) -> None:
        borrowers, self._borrowers = self._borrowers, {}
        for client in borrowers:
            client.finish(protocol.Refusal(why))


def _lent(finding: Finding) -> protocol.LentFinding:
    numbers = (finding.confidence, finding.start_s, finding.end_s, finding.emitted_s, finding.strength_db)
    confidence, start_s, end_s, emitted_s, strength_db = map(float, numbers)
    reason = finding.reason if isinstance(finding, Rejection) else None
    return protocol.LentFinding(finding.gesture, confidence, start_s, end_s, emitted_s, reason, strength_db)
