"""The clients of the control socket that follow one sensor's samples and findings."""

import time

from radard.daemon.control import protocol
from radard.daemon.control.server import Client
from radard.daemon.outputs.messages import DialMessage
from radard.events import Finding, Rejection
from radard.stream import Samples

# From the client's last line. A forgotten or suspended one must not leave the switch dead.
LONGEST_MUTE_S = 600.0


class Viewers:
    """A client that falls behind misses items, and sees from the positions how many."""

    def __init__(self) -> None:
        self._clients: dict[Client, protocol.StreamRequest] = {}

    def __bool__(self) -> bool:
        return bool(self._clients)

    @property
    def muted(self) -> bool:
        return any(
            request.mute and not client.stalled and time.monotonic() - client.spoke_s < LONGEST_MUTE_S
            for client, request in self._clients.items()
        )

    def add(self, client: Client, request: protocol.StreamRequest) -> None:
        self._clients[client] = request
        client.on_close = lambda closed: self._clients.pop(closed, None)

    def offer(self, reply: protocol.Reply) -> None:
        for client in list(self._clients):
            client.offer(reply)

    def send_samples(self, samples: Samples, position: int) -> None:
        if self._clients:
            self.offer(protocol.SamplesLine(position, samples.astype(protocol.SAMPLE_TYPE).tobytes()))

    def send_finding(self, finding: Finding, to_muting: Finding) -> None:
        """A client that holds gestures back gets them itself, as they were recognised."""
        for client, request in list(self._clients.items()):
            if request.findings:
                client.offer(_as_line(to_muting if request.mute else finding))

    def send_dial(self, message: DialMessage) -> None:
        for client, request in list(self._clients.items()):
            if request.dial:
                client.offer(protocol.DialLine(message))

    def disconnect(self, why: str) -> None:
        clients, self._clients = self._clients, {}
        for client in clients:
            client.finish(protocol.Refusal(why))


def _as_line(finding: Finding) -> protocol.FindingLine:
    numbers = (finding.confidence, finding.start_s, finding.end_s, finding.emitted_s, finding.strength_db)
    confidence, start_s, end_s, emitted_s, strength_db = map(float, numbers)
    reason = finding.reason if isinstance(finding, Rejection) else None
    return protocol.FindingLine(finding.gesture, confidence, start_s, end_s, emitted_s, reason, strength_db)
