"""The daemon under test, with a board that sends as fast as the daemon reads."""

import os
import select
from dataclasses import dataclass
from typing import Any

import psutil

from radard.daemon.outputs.messages import StatusMessage
from radard.stream import Samples
from tests.rig.broker import Broker
from tests.rig.daemon import Daemon
from tests.rig.serial_board import as_counts, encode
from tests.rig.toy_gestures import ToyBoard


@dataclass
class Bench:
    daemon: Daemon
    board: ToyBoard
    broker: Broker
    sensor: dict[str, Any]
    tables: dict[str, dict[str, Any]]

    def configure(self, **changes: object) -> None:
        self.daemon.configure([self.sensor | changes], **self.tables)

    def status(self) -> StatusMessage:
        status: StatusMessage = self.daemon.control.status().sensors[0].status
        return status

    def encode(self, samples: Samples) -> bytes:
        data: bytes = encode(as_counts(samples), self.board.wire, self.board.sent_samples)
        self.board.sent_samples += len(samples)
        return data

    def write(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            assert select.select([], [self.board], [], 60)[1], "the daemon has stopped reading"
            left = left[os.write(self.board.fileno(), left) :]

    def send(self, samples: Samples) -> None:
        self.write(self.encode(samples))

    def settle(self) -> float:
        """Wait until the daemon has worked through all that was sent, and return its stream time."""
        readings: list[float] = []

        def still() -> bool:
            readings.append(self.status().stream_s)
            return len(readings) > 15 and readings[-15] == readings[-1]

        self.daemon.wait_for(still)
        return readings[-1]

    def resources(self) -> dict[str, float]:
        process = psutil.Process(self.daemon.process.pid)
        self.daemon.wait_for(
            lambda: not any(each.problem for each in self.daemon.control.status().publishers)
        )
        self.settle()
        return {
            "memory (MB)": round(process.memory_info().rss / 1e6, 1),
            "threads": process.num_threads(),
            # The last client's connection may not be closed yet.
            "descriptors": min(process.num_fds() for _ in range(200)),
        }
