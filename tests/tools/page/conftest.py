import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rig.needs import RADARD, program
from tests.rig.site import Site

expect.set_options(timeout=60_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The phone is in the dark, so that both sets of colours are checked.
SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 800}},
    "phone": {
        "viewport": {"width": 375, "height": 667},
        "has_touch": True,
        "is_mobile": True,
        "color_scheme": "dark",
    },
}


@pytest.fixture(scope="session")
def serve():
    """`with serve(*options) as address:` runs `radard ui`, which must stop cleanly and log nothing."""

    @contextmanager
    def serving(*options, env=None):
        command = [*RADARD, "ui", "--port", "0", *map(str, options)]
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as ui:
            try:
                yield ui.stdout.readline().split()[-1]
            finally:
                ui.terminate()
            assert (ui.communicate(timeout=20)[1], ui.returncode) == ("", 0)

    return serving


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module", params=SCREENS)
def tab(request, browser):
    """One for all tests at each width, since a new one costs more than most tests do."""
    with browser.new_context(
        locale="en-GB", timezone_id="Pacific/Auckland", **SCREENS[request.param]
    ) as context:
        yield context.new_page()


@pytest.fixture
def page(tab):
    """No test may cause a script error, an alert, or a request to anywhere else."""
    faults = []
    watchers = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: faults.append(dialog.message),
        "request": lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url),
    }
    for event, watcher in watchers.items():
        tab.on(event, watcher)
    yield tab
    for event, watcher in watchers.items():
        tab.remove_listener(event, watcher)
    tab.unroute_all(behavior="ignoreErrors")
    tab.mouse.move(0, 0)
    tab.goto("about:blank")
    assert not faults
