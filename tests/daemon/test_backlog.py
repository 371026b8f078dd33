"""A link that stalls, loses nothing, and then has little room to catch up."""

import select
import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.rig.daemon import Daemon
from tests.rig.serial_board import as_counts, encode
from tests.rig.toy_gestures import perform

pytestmark = pytest.mark.realtime
STALL_AT_S = 2.0


class SlowLink(threading.Thread):
    """A serial server, whose backlog ends with its connection if it `forgets`."""

    def __init__(self, samples, stall_s, speed, forgets):
        super().__init__(daemon=True)
        self.counts, self.stall_s, self.speed, self.forgets = as_counts(samples), stall_s, speed, forgets
        self.server = socket.create_server(("127.0.0.1", 0))
        self.device = f"socket://127.0.0.1:{self.server.getsockname()[1]}"
        self.connections = 0
        self.stopping = threading.Event()

    def run(self):
        link, first, held = self.server.accept()[0], 0, True
        self.began_s = began_s = time.monotonic()
        while first < len(self.counts) and not self.stopping.is_set():
            due_s = taken_s = (first + 10) / 1000
            if held and taken_s > STALL_AT_S:
                due_s = max(taken_s, STALL_AT_S + self.stall_s + (taken_s - STALL_AT_S) / self.speed)
            if select.select([self.server], [], [], max(0, began_s + due_s - time.monotonic()))[0]:
                link.close()
                link = self.server.accept()[0]
                self.connections += 1
                if self.forgets:
                    first, held = round(1000 * (time.monotonic() - began_s)), False
            with suppress(ConnectionError):
                link.sendall(encode(self.counts[first : first + 10], "csv"))
            first += 10
        link.close()
        self.server.close()


@pytest.mark.parametrize(("speed", "forgets"), [(1.04, True), (1.3, False)])
def test_no_late_gesture_is_published_and_the_link_gets_back_to_the_present(tmp_path, board, speed, forgets):
    recording = perform(["push", "pull", "wave"] * 10)
    link = SlowLink(recording.samples, 3.0 if forgets else 2.5, speed, forgets)
    link.start()
    try:
        with Daemon(tmp_path, [board.sensor | {"device": link.device, "format": "csv"}]) as daemon:
            daemon.wait_for(lambda: daemon.status()["counters"]["stale"] or link.connections)
            before = len(daemon.gestures())
            daemon.wait_gestures(before + 1, timeout_s=25)
            events = daemon.received("gesture/")
    finally:
        link.stopping.set()
    assert link.connections == 1
    for event in events:
        ends_s = [mark.stop / 1000 for mark in recording.annotations if mark.label == event["gesture"]]
        ages_s = [event["received_s"] - link.began_s - end_s for end_s in ends_s]
        assert min(age_s for age_s in ages_s if age_s > -0.1) < 2.0
    assert events[-1]["received_s"] - link.began_s > STALL_AT_S + link.stall_s + 1.5
