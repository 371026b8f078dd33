import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from radard.classify.model import load_model
from tests.rig.lessons import (
    TAPS,
    HastyBoard,
    f1_on_test_takes,
    five_repetitions,
    motion_that_misleads,
    sensor_report,
    taps_take,
)
from tests.rig.needs import program
from tests.rig.toy_gestures import perform, write_model

pytestmark = pytest.mark.realtime
expect.set_options(timeout=30_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<script>alert(1)</script><img src=x> ü/" + "W" * 20
FOCUSED = "{ const at = document.activeElement; at.ariaLabel ?? (at.labels?.[0] ?? at).innerText }"
INKED_PIXELS = """() => {
  const scope = document.getElementById("scope");
  const { data } = scope.getContext("2d").getImageData(0, 0, scope.width, scope.height);
  return data.filter((red, at) => at % 4 === 0 && red < 25 && data[at + 2] > 90 && data[at + 3] > 200).length;
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)


@pytest.fixture
def page(browser):
    """No test may cause a script error, an alert, or a request to anywhere else."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert not faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    """Reaches a control by Tab alone, and works it."""
    for _ in range(40):
        focused = page.evaluate(FOCUSED)
        if focused.strip().startswith(name):
            return page.keyboard.press("Space")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name}")


def perform_lesson(daemon, board, samples):
    daemon.wait_for(lambda: sensor_report(daemon).status.muted)
    board.send_through(daemon, samples)


def connections(daemon):
    return len(psutil.Process(daemon.process.pid).net_connections("unix"))


def test_four_real_gestures_from_five_repetitions_each_and_one_correction(page, serve, tmp_path):
    stream = taps_take("tap_in").format
    with (
        HastyBoard(tmp_path, stream) as board,
        board.daemon() as daemon,
        serve(env=daemon.env) as address,
    ):
        model = daemon.state_folder / "desk/taught.model"
        page.goto(address)
        expect(button(page, "Pause")).to_be_visible()
        for name in TAPS:
            page.get_by_role("combobox", name="Gesture").fill(name)
            button(page, "Start").click()
            perform_lesson(daemon, board, five_repetitions(name))
            button(page, "Save").click()
            expect(page.locator("#toast")).to_contain_text(f"teach “{name}” from 5 repetitions")
        assert f1_on_test_takes(model) >= 0.98
        assert not daemon.gestures()

        page.get_by_label("Keep clips").check()
        daemon.wait_for(lambda: sensor_report(daemon).status.keeping_clips)
        other = motion_that_misleads(load_model(model), stream)
        board.send_through(daemon, other.samples)
        page.locator("#events .accepted").get_by_role("button", name="Review").click()
        page.get_by_label("What was it?").select_option("No gesture")
        button(page, "Learn from it").click()
        expect(page.locator("#toast")).to_contain_text("now gives: rejected")
        board.send_through(daemon, other.samples)
        assert sensor_report(daemon).status.counters.gestures == 1
        assert f1_on_test_takes(model) >= 0.98


def test_on_a_phone_by_keyboard_alone_with_a_name_that_is_markup(page, serve, tmp_path):
    page.set_viewport_size({"width": 320, "height": 640})
    model = write_model(tmp_path / "toy.model")
    with HastyBoard(tmp_path) as board, board.daemon(model=model) as daemon, serve(env=daemon.env) as address:
        page.goto(address)
        expect(button(page, "Rename push")).to_be_visible()
        press(page, "Gesture")
        page.keyboard.type(f"{MARKUP}\n")
        perform_lesson(daemon, board, perform(["push"] * 5).samples)
        expect(button(page, "Save")).to_be_visible()
        page.reload()
        expect(button(page, "Save")).to_be_visible()
        press(page, "Repetition 2")
        expect(page.locator("#prompt")).to_contain_text("4 kept")
        expect(page.get_by_role("checkbox", name="Repetition 2")).to_be_focused()
        press(page, "Save")
        expect(page.get_by_role("dialog")).to_contain_text("easily confused with “push”")
        press(page, "Go ahead")
        expect(page.locator("#gestures")).to_contain_text(f"{MARKUP}4 examples")

        board.send_through(daemon, perform(["push"], seed=4).samples)
        expect(page.locator("#events li").first).to_contain_text(MARKUP)
        assert daemon.wait_gestures(1) == [MARKUP]
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

        press(page, "Rename <script>")
        page.keyboard.type("lamp\n")
        expect(button(page, "Forget lamp")).to_be_visible()
        press(page, "Forget wave")
        press(page, "Forget")
        expect(button(page, "Forget wave")).to_be_hidden()
        assert sensor_report(daemon).labels == ("lamp", "pull", "push")


def test_it_shows_motion_and_faults_and_lets_go_when_closed(page, serve, tmp_path):
    model = write_model(tmp_path / "toy.model", ("push", "pull"))
    mono = {"name": "door", "driver": "simulate", "quadrature": False}
    with (
        HastyBoard(tmp_path) as board,
        board.daemon(mono, model=model) as daemon,
        serve("--config", daemon.config, env=daemon.env) as address,
    ):
        page.goto(address)
        expect(page.get_by_role("alert")).to_contain_text("No data is arriving")
        assert page.evaluate(INKED_PIXELS) == 0
        board.send_through(daemon, perform(["push", "wave"]).samples)
        expect(page.locator("#events li")).to_contain_text(["rejected: not like any gesture", "push"])
        daemon.wait_for(lambda: page.evaluate(INKED_PIXELS) > 200)

        daemon.cli("gestures", "rename", "pull", "back", "--sensor", "desk")
        expect(page.locator("#gestures")).to_contain_text("back")
        button(page, "Pause").click()
        expect(button(page, "Resume")).to_be_visible()
        page.get_by_label("Sensor").select_option("door")
        expect(page.locator("#notes")).to_contain_text("direction is lost")
        expect(page.get_by_label("Times")).to_have_value("10")

        daemon.stop()
        expect(page.locator("#state")).to_have_text("Not connected")
        daemon.start()
        expect(page.locator("#state")).to_have_text("No gestures yet")
        button(page, "Teach what to ignore").click()
        daemon.wait_for(lambda: daemon.status("door")["muted"])
        while_open = connections(daemon)
        page.close()
        daemon.wait_for(lambda: not daemon.status("door")["muted"] and connections(daemon) < while_open)
