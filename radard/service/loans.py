"""Lends one sensor's samples and findings to clients of the control socket."""

import time

from radard.control import protocol
from radard.control.server import Client
from radard.events import Gesture, Rejection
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

    def lend_finding(self, finding: Gesture | Rejection) -> None:
        numbers = map(float, (finding.confidence, finding.start_s, finding.end_s, finding.emitted_s))
        confidence, start_s, end_s, emitted_s = numbers
        reason = finding.reason if isinstance(finding, Rejection) else None
        for client, request in list(self._borrowers.items()):
            if request.findings:
                client.offer(
                    protocol.LentFinding(finding.gesture, confidence, start_s, end_s, emitted_s, reason)
                )

    def recall(self, why: str) -> None:
        borrowers, self._borrowers = self._borrowers, {}
        for client in borrowers:
            client.finish(protocol.Refusal(why))
