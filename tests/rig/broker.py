"""A real mosquitto on loopback, and a client that keeps what it hears."""

import json
import os
import pwd
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack

from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from tests.rig.needs import program
from tests.rig.waiting import free_port, wait_until

HOST = "127.0.0.1"


def make_certificate(folder, name):
    """Self-signed, for 127.0.0.1, so it is also its own authority. Returns it and its key."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    request += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{HOST}"]
    request += ["-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *request], check=True, capture_output=True)
    return certificate, key


class Broker:
    """`port` asks for whatever the arguments demand; `open_port` lets the test's own clients in."""

    def __init__(self, folder, *, login=None, certificate=None, client_authority=None, acl=None):
        self.port, self.open_port = free_port(), free_port()
        self.log = folder / f"mosquitto-{self.port}.log"
        self._config = self.log.with_suffix(".conf")
        self._clients = ExitStack()
        self._process = None
        lines = [f"user {pwd.getpwuid(os.getuid()).pw_name}", "per_listener_settings true"]
        lines += ["set_tcp_nodelay true", f"listener {self.port} {HOST}"]
        lines += [f"allow_anonymous {'false' if login else 'true'}"]
        if login:
            passwords = self.log.with_suffix(".passwords")
            subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, *login], check=True)
            lines += [f"password_file {passwords}"]
        if certificate:
            lines += [f"certfile {certificate[0]}", f"keyfile {certificate[1]}"]
        if client_authority:
            lines += [f"cafile {client_authority}", "require_certificate true"]
        if acl:
            lines += [f"acl_file {acl}"]
        lines += [f"listener {self.open_port} {HOST}", "allow_anonymous true"]
        self._config.write_text("\n".join(lines) + "\n")

    def start(self):
        """With nothing retained."""
        with self.log.open("w") as log:
            self._process = subprocess.Popen([program("mosquitto"), "-c", self._config], stderr=log)
        wait_until(lambda: " running" in self.log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, self.log.read_text()

    def kill(self):
        self._clients.close()
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def watch(self):
        """A new client of every topic, which lasts until the broker is killed."""
        watcher = Watcher(self.open_port)
        self._clients.callback(watcher.close)
        return watcher

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Watcher:
    def __init__(self, port):
        self.messages = []
        self._answered = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.on_unsubscribe = lambda *_: self._answered.set()
        self._client.connect(HOST, port, keepalive=600)
        self._client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.subscribe("#")
        self._client.loop_start()
        self.catch_up()

    def catch_up(self):
        """Return once all that the broker has handled so far has arrived."""
        self._answered.clear()
        self._client.unsubscribe("nothing")
        assert self._answered.wait(30)

    def send(self, topic, payload, retain=False):
        self._client.publish(topic, payload, retain=retain)
        self.catch_up()

    def payloads(self, pattern):
        return [each.payload for each in list(self.messages) if topic_matches_sub(pattern, each.topic)]

    def objects(self, pattern):
        return [json.loads(payload) for payload in self.payloads(pattern) if payload]

    def latest(self, pattern="#"):
        """The last payload of each topic, less those that were deleted."""
        last = {each.topic: each.payload for each in list(self.messages)}
        return {
            topic: payload for topic, payload in last.items() if payload and topic_matches_sub(pattern, topic)
        }

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
