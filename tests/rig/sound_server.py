"""Private PulseAudio and PipeWire servers whose null sinks stand in for sound cards."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soxr

from tests.rig.needs import lacking, program
from tests.rig.waiting import wait_until

RATE_HZ = 48000


def as_pcm(samples, rate_hz, card_rate_hz=RATE_HZ):
    """The first receiver as 16-bit stereo at the card's rate, with I on the left."""
    receiver = np.asarray(samples).reshape(len(samples), -1)[:, 0]
    stereo = np.column_stack([receiver.real, receiver.imag]).astype(np.float32)
    if rate_hz != card_rate_hz:
        stereo = soxr.resample(stereo, rate_hz, card_rate_hz)
    return np.rint(stereo * 32768).clip(-32768, 32767).astype("<i2").tobytes()


class SoundServer:
    """`cards` maps each name to its number of channels. Give `env` to whatever should see them."""

    def __init__(self, folder, cards=None):
        self._folder = Path(tempfile.mkdtemp(prefix="sound", dir=folder))
        # A socket's path must be short, and a test's folder is not.
        self._sockets = tempfile.TemporaryDirectory(prefix="radard-sound")
        self._first_cards = {"radar": 2} if cards is None else cards
        self._modules = {}
        self._players = []
        self._entries = []
        self.variables = {
            "PULSE_SERVER": f"unix:{self._sockets.name}/native",
            "PULSE_COOKIE": str(self._folder / "cookie"),
            "PIPEWIRE_RUNTIME_DIR": self._sockets.name,
            "ALSA_CONFIG_PATH": str(self._folder / "asound.conf"),
        }
        self.env = os.environ | self.variables
        self.list_cards([])

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._sockets.cleanup()

    def start(self):
        socket_module = f"module-native-protocol-unix socket={self._sockets.name}/native auth-anonymous=1"
        options = [
            "--daemonize=no",
            "--exit-idle-time=-1",
            "--disable-shm",
            "--realtime=no",
            "--high-priority=no",
        ]
        # Or the streams of a card that is unplugged would move to another.
        (self._folder / "daemon.conf").write_text("rescue-streams = no\n")
        places = {
            "HOME": self._folder,
            "XDG_RUNTIME_DIR": self._sockets.name,
            "PULSE_CONFIG": self._folder / "daemon.conf",
        }
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [program("pulseaudio"), "-n", *options, "-L", socket_module],
                env=self.env | places,
                stdout=log,
                stderr=log,
            )
        self._await_start()

    def _await_start(self):
        deadline_s = time.monotonic() + 30
        while self.pactl("info", check=False) is None:
            assert time.monotonic() < deadline_s, (self._folder / "log").read_text()
            time.sleep(0.05)
        for name, channels in self._first_cards.items():
            self.add_card(name, channels)

    def stop(self):
        for process in [*self._players, self.process]:
            process.kill()
            process.wait()
        self._players.clear()

    def set_default(self, side, name):
        wait_until(
            lambda: (
                self.pactl(f"set-default-{side}", name, check=False) is not None
                and self.pactl(f"get-default-{side}") == name
            )
        )

    def list_cards(self, names):
        """Set which cards ALSA lists, and so the numbers that PortAudio gives them."""
        self._listed = list(names)
        lines = [f'pcm.{name} {{ type pulse; device "{name}.monitor" }}' for name in names] + self._entries
        # PortAudio 19.6 aborts unless some entry fails to open.
        lines.append("pcm.absent { type hw; card 31 }")
        draft = self._folder / "asound.draft"
        draft.write_text("\n".join(lines) + "\n")
        draft.replace(self.variables["ALSA_CONFIG_PATH"])

    def add_entry(self, line):
        """One more line of ALSA's configuration."""
        self._entries.append(line)
        self.list_cards(self._listed)

    def add_speaker_and_microphone(self):
        """ALSA lists the sink `speaker` and the source `mic` as one card, `default`, and each by itself."""
        self.add_entry('pcm.to_speaker { type pulse; device "speaker" }')
        self.add_entry('pcm.speaker { type asym; playback.pcm "to_speaker" }')
        self.add_entry('pcm.microphone { type asym; capture.pcm { type pulse; device "mic" } }')
        self.add_entry("pcm.default { type pulse }")

    def add_sink(self, name, channels=2, options=()):
        sink = [f"sink_name={name}", f"rate={RATE_HZ}", f"channels={channels}", "format=s16le", "norewinds=1"]
        self._modules[name] = self.pactl("load-module", "module-null-sink", *sink, *options)

    def add_card(self, name="radar", channels=2):
        self.add_sink(name, channels)
        if name not in self._listed:
            self.list_cards([*self._listed, name])

    def remove_card(self, name="radar"):
        self.list_cards([each for each in self._listed if each != name])
        self.pactl("unload-module", self._modules.pop(name))

    def suspend(self, card="radar", suspended=True):
        self.pactl("suspend-sink", card, str(int(suspended)))

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def play(self, samples, rate_hz, card="radar"):
        """Start playing, and return the player's process: wait for it, or kill it."""
        with tempfile.TemporaryFile(dir=self._folder) as pcm:
            pcm.write(as_pcm(samples, rate_hz))
            pcm.seek(0)
            stream = [f"--device={card}", f"--rate={RATE_HZ}", "--channels=2", "--format=s16le"]
            player = subprocess.Popen(
                [program("pacat"), "--raw", *stream], stdin=pcm, stderr=subprocess.DEVNULL, env=self.env
            )
        self._players.append(player)
        return player

    def pactl(self, *args, check=True):
        done = subprocess.run(
            [program("pactl"), *args], env=self.env, capture_output=True, text=True, timeout=30
        )
        assert not check or done.returncode == 0, done.stderr
        return None if done.returncode else done.stdout.strip()


class PipeWireServer(SoundServer):
    """A desktop's server. ALSA's `default` reaches it through PipeWire's own plugin, and names no sinks."""

    def __init__(self, folder):
        super().__init__(folder, {})
        self.variables["PULSE_SERVER"] = f"unix:{self._sockets.name}/pulse/native"
        self.env = os.environ | self.variables

    def start(self):
        programs = [program(name) for name in ("pipewire", "wireplumber", "pipewire-pulse")]
        # With no monitors, it finds none of this machine's own devices.
        settings = shutil.copytree("/usr/share/wireplumber", self._folder / "wireplumber")
        for name, unwanted in [
            ("main.lua.d/90-enable-all.lua", "_monitor.enable|default_access.enable"),
            ("wireplumber.conf", "name = bluetooth.lua"),
        ]:
            (settings / name).write_text(re.sub(f".*({unwanted}).*", "", (settings / name).read_text()))
        env = self.env | {
            "HOME": self._folder,
            "XDG_RUNTIME_DIR": self._sockets.name,
            "WIREPLUMBER_CONFIG_DIR": settings,
            "DISABLE_RTKIT": "1",
            **dict.fromkeys(
                ["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"], f"unix:path={settings}/no"
            ),
        }
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(programs[0], env=env, stdout=log, stderr=log)
            wait_until(Path(self._sockets.name, "pipewire-0").exists)
            self._players += [
                subprocess.Popen(each, env=env, stdout=log, stderr=log) for each in programs[1:]
            ]
        self._await_start()

    def add_speaker_and_microphone(self):
        roots = (Path("/usr/lib"), Path("/opt/pipewire-alsa/usr/lib"))
        plugins = [
            each for root in roots for each in root.glob("*/alsa-lib/libasound_module_pcm_pipewire.so")
        ]
        if not plugins:
            lacking("PipeWire's ALSA plugin is neither installed, nor unpacked as .ci/run does it")
        self.add_entry(f'pcm_type.pipewire {{ lib "{plugins[0]}" }}')
        self.add_entry('pcm.default { type pipewire; playback_node "-1"; capture_node "-1" }')
