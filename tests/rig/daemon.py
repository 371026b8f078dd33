"""The real daemon as a process, with a real subscriber, on a port and a control socket of its own."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import zmq

from radard.daemon.control.client import ControlClient
from tests.rig.needs import RADARD, radard
from tests.rig.waiting import free_port, wait_until


def as_toml(sensors, **tables):
    def keys(table):
        return "".join(f"{k} = {json.dumps(v, default=str, ensure_ascii=False)}\n" for k, v in table.items())

    parts = [f"[[sensor]]\n{keys(sensor)}" for sensor in sensors]
    for name, table in tables.items():
        parts += (
            [f"[[{name}]]\n{keys(each)}" for each in table]
            if type(table) is list
            else [f"[{name}]\n{keys(table)}"]
        )
    return "\n".join(parts)


class Daemon:
    """`with Daemon(folder, [sensor_table], mqtt={...}) as daemon:` returns once the subscriber is heard.

    Payloads are dicts, with their `topic` and the monotonic time they were read at (`received_s`) added.
    """

    def __init__(self, folder, sensors, env=None, topics=("gesture/", "rejected/"), prefix=(), **tables):
        self.folder = Path(folder)
        self.config = self.folder / "radard.toml"
        self.state_folder = self.folder / "radard-state"
        self.address = tables.get("zmq", {}).get("bind") or f"tcp://127.0.0.1:{free_port()}"
        # Short, since a socket's path has a small limit.
        self._runtime = Path(tempfile.mkdtemp(prefix="rd"))
        # With a stand-in for /run/radard, no command can reach a service installed on this machine.
        (service := self._runtime / "radard-service").mkdir()
        self.discovery = {"XDG_RUNTIME_DIR": str(self._runtime), "RUNTIME_DIRECTORY": str(service)}
        self.env = {**os.environ, **(env or {}), **self.discovery}
        self.by_hand = self.env | {"RUNTIME_DIRECTORY": ""}
        self.messages = []
        self.process = None
        self._prefix = prefix
        self._log = self.folder / "radard.log"
        self.subscriber = zmq.Context.instance().socket(zmq.SUB)
        self.subscriber.linger = self.subscriber.rcvhwm = 0
        self.subscriber.reconnect_ivl = 20
        # Status last: once one comes, the other subscriptions are in force too.
        for topic in (*topics, "status/"):
            self.subscriber.subscribe(topic)
        self.configure(sensors, **tables)

    def configure(self, sensors, **tables):
        """Write the settings. They take effect at `start` or `reload`."""
        tables["zmq"] = {"bind": self.address, **tables.get("zmq", {})}
        self.config.write_text(as_toml(sensors, **tables), encoding="utf-8")

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            if self.process and self.process.poll() is None:
                self.stop()
        finally:
            self.subscriber.close()
            shutil.rmtree(self._runtime)

    def launch(self):
        command = [*self._prefix, *RADARD, "run", "--config", self.config]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, env=self.by_hand, stdout=log, stderr=log)

    def start(self):
        runs = {message["run"] for message in self.received()}
        self.launch()
        if not self.subscriber.last_endpoint:
            self.subscriber.connect(self.address)
        self.wait_for(lambda: any(status["run"] not in runs for status in self.received("status/")))

    def stop(self, number=signal.SIGTERM):
        """Returns how long it took. The exit must be clean."""
        began_s = time.monotonic()
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(number)
        try:
            assert self.process.wait(20) == 0, self.log
        finally:
            self.kill()
        assert "Traceback" not in self.log, self.log
        return time.monotonic() - began_s

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    @property
    def control(self):
        return ControlClient(next(self._runtime.glob("radard/*.sock")))

    def cli(self, *args, **options):
        """Run a command that can find no daemon but this one, with or without --config."""
        return radard(*args, env=self.env, **options)

    def reload(self):
        """By SIGHUP; returns when the daemon has logged the outcome."""
        before = self.log.count("reloaded")
        self.process.send_signal(signal.SIGHUP)
        self.wait_for(lambda: self.log.count("reloaded") > before)

    def received(self, topic=""):
        while self.subscriber.poll(0):
            name, payload = self.subscriber.recv_multipart()
            self.messages.append(
                json.loads(payload) | {"topic": name.decode(), "received_s": time.monotonic()}
            )
        return [message for message in self.messages if message["topic"].startswith(topic)]

    def wait_for(self, condition, timeout_s=30):
        def alive_and_met():
            assert self.process.poll() is None, self.log
            self.received()
            return condition()

        try:
            return wait_until(alive_and_met, timeout_s)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log}\n{self.messages[-3:]}") from None

    def status(self, sensor=None):
        """The latest that was published."""
        return (self.received(f"status/{sensor}/" if sensor else "status/") or [None])[-1]

    def wait_state(self, state, sensor=None, timeout_s=30):
        def matching():
            status = self.status(sensor)
            return status if status and status["state"] == state else None

        return self.wait_for(matching, timeout_s)

    def gestures(self, sensor=None):
        return [each["gesture"] for each in self.received(f"gesture/{sensor}/" if sensor else "gesture/")]

    def wait_gestures(self, count, sensor=None, timeout_s=30):
        """The names of all so far, once there are at least `count`."""
        self.wait_for(lambda: len(self.gestures(sensor)) >= count, timeout_s)
        return self.gestures(sensor)
