"""A daemon on a board that plays real recordings, `radard ui` in front of it, and ways to work the page."""

import json
import re
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from radard.learning.teaching.lesson import stored_lesson
from radard.learning.teaching.sensor import TaughtSensor
from radard.recordings.reader import open_recording
from tests.rig.daemon import Daemon
from tests.rig.lessons import HastyBoard
from tests.rig.needs import RADARD, data
from tests.rig.serial_board import as_counts, encode
from tests.rig.waiting import free_port, wait_until

RATE_HZ = 1000
# The browser draws once for each block, which is most of what these tests cost.
BLOCK_S = 0.4
FADE = np.linspace(0, 1, 200)[:, None]
FOCUSED = "{ const at = document.activeElement; at.ariaLabel ?? (at.labels?.[0] ?? at).innerText }"


def take(name):
    return open_recording(data(f"taps/test/{name}.sigmf-meta"))


def real(gesture, count=1, first=1):
    """Repetitions from a real take, with the rest before and after them."""
    recording = take(f"{gesture}_2")
    marks = recording.annotations[first : first + count]
    return recording.samples[marks[0].start - 1200 : marks[-1].stop + 1100]


class Board(HastyBoard):
    """It plays a real still hand at the pace of the clock, and hurries through whatever is performed."""

    def __init__(self, folder):
        still = take("static_hand")
        super().__init__(folder, still.format)
        self.still = np.concatenate([still.samples[:], still.samples[:][::-1]])
        self.samples_taken = None
        self._at = 0
        self._sending = threading.Lock()

    def keep_still(self):
        def send():
            due_s = time.monotonic()
            while not self._stop.wait((due_s := due_s + BLOCK_S) - time.monotonic()):
                with self._sending:
                    self._send(self._next_still(round(BLOCK_S * RATE_HZ)))

        self._stop.clear()
        self._player = threading.Thread(target=send, daemon=True)
        self._player.start()

    def perform(self, samples, rest_s=0.5, fade_out=True):
        with self._sending:
            samples = np.array(samples)
            samples[: len(FADE)] = FADE * samples[: len(FADE)] + FADE[::-1] * self._next_still(len(FADE))
            if fade_out:
                end = samples[-len(FADE) :]
                end[:] = FADE[::-1] * end + FADE * self._next_still(len(FADE))
            self._hurry(np.concatenate([samples, self._next_still(round(rest_s * RATE_HZ))]))

    def rest(self, seconds):
        with self._sending:
            self._hurry(self._next_still(round(seconds * RATE_HZ)))

    def _hurry(self, samples):
        """No faster than the daemon takes them, or on a busy machine it would drop some."""
        before = self.samples_taken()
        for first in range(0, len(samples), RATE_HZ):
            wait_until(lambda sent=first: self.samples_taken() >= before + sent - RATE_HZ // 2)
            self._send(samples[first : first + RATE_HZ])

    def noise(self, seconds, level=0.01):
        """Simulated: a sensor that sees nothing at all."""
        return np.random.default_rng(0).normal(0, level, (round(seconds * RATE_HZ), 2)) @ [[1], [1j]]

    def _next_still(self, count):
        self._at += count
        return self.still.take(range(self._at - count, self._at), axis=0, mode="wrap")

    def _send(self, samples):
        for first in range(0, len(samples), 500):
            counts = as_counts(samples[first : first + 500])
            self.write(encode(counts, self.wire, self.sent_samples))
            self.sent_samples += len(counts)


class Site(ExitStack):
    """The sensor `desk` has the shipped taps. `door` has no model, and its board is not plugged in."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()

    def __enter__(self):
        with ExitStack() as stack:
            self.board = stack.enter_context(Board(self.folder))
            self.daemon = stack.enter_context(Daemon(self.folder, self._sensors(), **self._tables()))
            self.board.samples_taken = lambda: self.report.status.counters.samples
            self.board.keep_still()
            stack.callback(self.board.silence)
            self.start_ui()
            stack.callback(self.stop_ui)
            self.daemon.wait_state("ok", "desk")
            self.push(stack.pop_all())
        return self

    def _sensors(self, second="door", **keys):
        door = self.board.sensor | {
            "name": second,
            "device": str(self.folder / "absent"),
            "quadrature": False,
        }
        desk = self.board.sensor | {"model": "taps"} | keys
        return [{key: value for key, value in desk.items() if value is not None}, door]

    def _tables(self, **tables):
        return {"service": {"max_delay_s": 60}} | tables

    @contextmanager
    def settings(self, tables=None, **keys):
        self.daemon.configure(self._sensors(**keys), **self._tables(**tables or {}))
        self.daemon.control.reload()
        try:
            yield
        finally:
            self.daemon.configure(self._sensors(), **self._tables())
            self.daemon.control.reload()

    def start_ui(self):
        command = [*RADARD, "ui", "--config", self.daemon.config, "--port", str(self.port)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.ui = subprocess.Popen(command, env=self.daemon.by_hand, text=True, **pipes)
        self.address = self.ui.stdout.readline().split()[-1]

    def stop_ui(self):
        self.ui.send_signal(signal.SIGCONT)
        self.ui.terminate()
        assert (self.ui.communicate(timeout=30)[1], self.ui.returncode) == ("", 0)

    def ask(self, name, /, **fields):
        """A request such as another open page would make."""
        token = parse_qs(urlsplit(self.address).query)["token"][0]
        headers = {"Origin": f"http://127.0.0.1:{self.port}", "Authorization": f"Bearer {token}"}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request("POST", f"/api/{name}", json.dumps({"sensor": "desk"} | fields), headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        assert response.status == 200, text
        return json.loads(text)

    def change(self, name, /, **fields):
        reply = self.ask(name, **fields)
        return self.ask("confirm", id=reply["proposal"]["id"]) if "proposal" in reply else reply

    def stored_lesson(self):
        return stored_lesson(TaughtSensor.from_report(self.report, None))

    def forget_everything(self):
        if lesson := self.stored_lesson():
            self.ask("discard-lesson", id=lesson.id)
        if self.report.status.taught:
            self.change("reset")
        self.daemon.control.keep_clips(False, "desk")
        for name in ("clips", "missed"):
            for clip in (self.daemon.state_folder / "desk" / name).glob("*"):
                clip.unlink(missing_ok=True)

    @property
    def report(self):
        return self.daemon.control.status("desk").sensors[0]

    def wait_muted(self, muted=True):
        self.daemon.wait_for(lambda: self.report.status.muted == muted)

    def send(self, gesture, count=1, first=1):
        """Returns once the daemon has published them."""
        before = self.daemon.gestures().count(gesture)
        self.board.perform(real(gesture, count, first))
        self.daemon.wait_for(lambda: self.daemon.gestures().count(gesture) >= before + count)

    def open(self, page, view="history"):
        page.goto(f"{self.address}#view={view}")
        expect(page.locator("#signal")).to_contain_text("serial")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def dialog(page):
    return page.get_by_role("dialog").last


def show(page, view):
    page.get_by_role("tab", name=view).click()


def focused(page):
    return page.evaluate(FOCUSED).strip()


def press(page, name, key="Enter"):
    """Reaches a control by Tab alone, and works it. The focus must not have been lost before that."""
    assert page.evaluate("document.activeElement.tagName") != "BODY"
    for _ in range(60):
        if focused(page).startswith(name) and page.evaluate("document.activeElement.tabIndex") == 0:
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name}")


def place(locator):
    """Beside the cards' corner, so that neither scrolling nor a fault's banner counts."""
    return locator.evaluate("""at => {
      const [box, corner] = [at, at.closest("#content")].map((each) => each.getBoundingClientRect());
      return [Math.round(box.x - corner.x), Math.round(box.y - corner.y)];
    }""")


COVERED = """() => {
  const within = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  return [...within.querySelectorAll("button, input, select")].filter((control) => {
    const { x, y, width, height } = control.getBoundingClientRect();
    const top = control.checkVisibility() && document.elementFromPoint(x + width / 2, y + height / 2);
    return top && !control.contains(top) && !top.contains(control);
  }).map((control) => control.outerHTML);
}"""
CUT = """() => [...document.querySelectorAll("h1, h2, strong, button, label, p, #latest, dialog")]
  .filter((at) => at.checkVisibility() && !at.closest(".unseen") && at.clientWidth)
  .filter((at) => at.scrollWidth > at.clientWidth + 1)
  .map((at) => at.outerHTML)"""


def check_screen(page, accessibility=True):
    """What must hold of every screen."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not page.evaluate(COVERED)
    assert not page.evaluate(CUT)
    words = page.locator("body").inner_text()
    assert not [
        each for each in ("`", "radard teach", "like motion that is no gesture", "undefined") if each in words
    ]
    assert not re.search(r"\b[0-9a-f]{7}\b", words), "a clip's id"
    if accessibility:
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()
