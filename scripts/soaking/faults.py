"""Each fault strikes between `before` and `after`, which are the two halves of a gesture."""

import signal
import time
from collections.abc import Callable

import numpy as np

from radard.daemon.control.client import Connection
from radard.daemon.control.protocol import SensorReport, StreamRequest
from radard.daemon.outputs.zeromq.subscriber import subscribe
from radard.stream import Samples
from scripts.soaking.bench import Bench
from tests.rig.toy_gestures import perform, write_model


def unplugged(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    bench.settle()
    bench.board.unplug()
    bench.daemon.wait_state("unavailable")
    reconnects = bench.status().counters.reconnects
    bench.board.plug()
    bench.daemon.wait_for(lambda: bench.status().counters.reconnects > reconnects)
    bench.send(after)


def silent(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    bench.daemon.wait_for(lambda: bench.status().state == "no_data")
    bench.send(after)


def frozen(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    bench.daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(1.3)
    bench.daemon.process.send_signal(signal.SIGCONT)
    bench.send(after)


def junk(bench: Bench, before: Samples, after: Samples) -> None:
    bench.write(bench.encode(before) + np.random.default_rng(len(before)).bytes(3000) + bench.encode(after))


def lost_bytes(bench: Bench, before: Samples, after: Samples) -> None:
    bench.write(bench.encode(before)[:-301] + bench.encode(after))


def zeros(bench: Bench, before: Samples, after: Samples) -> None:
    for samples in (before, np.zeros((5000, 1), np.complex64), after):
        bench.send(samples)


def clipping(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(30 * np.concatenate([before, after]))


def dead_channel(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(np.concatenate([before, after]).real + 0j)


def i_equals_q(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(np.concatenate([before, after]).real * (1 + 1j))


def bad_settings(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    bench.configure(sensitivty=1)
    bench.daemon.reload()
    bench.send(after)


def new_settings(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    bench.configure(sensitivity=0.5 + len(before) / 1e6, baud=115200 + len(before))
    bench.daemon.reload()
    bench.send(after)


def new_model(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    write_model(bench.daemon.state_folder / bench.sensor["name"] / "taught.model")
    bench.daemon.control.load_model()
    bench.send(after)


def broker_killed(bench: Bench, before: Samples, after: Samples) -> None:
    bench.send(before)
    bench.broker.kill()
    bench.send(after)
    bench.settle()
    bench.broker.start()


def stuck_clients(bench: Bench, before: Samples, after: Samples) -> None:
    client = Connection(bench.daemon.control.socket_path)
    client.ask(StreamRequest(findings=True), SensorReport)
    with subscribe(bench.daemon.address, ["window/", "status/"]):
        for samples in (perform([], lead_in_s=240).samples, before, after):
            bench.send(samples)
        bench.settle()
    client.close()


Fault = Callable[[Bench, Samples, Samples], None]
FAULTS: tuple[Fault, ...] = (
    new_model,
    stuck_clients,
    broker_killed,
    unplugged,
    silent,
    frozen,
    junk,
    lost_bytes,
    zeros,
    clipping,
    dead_channel,
    i_equals_q,
    bad_settings,
    new_settings,
)
