"""The page as it is watched: what is live, the history, the switches, and losing the connection."""

import re
import signal
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from radard.daemon.outputs.history.store import History, id_at
from tests.rig.site import RATE_HZ, button, check_screen, focused, place, press, real, show

pytestmark = pytest.mark.realtime

INKED_PIXELS = """() => {
  const scope = document.getElementById("scope");
  const { data } = scope.getContext("2d").getImageData(0, 0, scope.width, scope.height);
  const blue = (at) => data[at + 3] > 100 && data[at + 2] - data[at] > 60 && data[at + 2] > data[at + 1];
  return data.filter((_, at) => at % 4 === 0 && blue(at)).length;
}"""
SET_HIDDEN = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
# Each control must come below the one before it, or to its right.
OUT_OF_ORDER = """() => {
  const all = document.querySelectorAll("main :is(button, input, select, a)");
  const controls = [...all].filter((at) => at.checkVisibility());
  return controls.slice(1).filter((control, index) => {
    const [before, box] = [controls[index], control].map((at) => at.getBoundingClientRect());
    return control.tabIndex > 0 || !(box.top >= before.bottom - 1 || box.left >= before.right - 1);
  }).map((control) => control.outerHTML);
}"""


@pytest.fixture(autouse=True)
def fresh(site):
    site.daemon.control.resume()
    site.daemon.wait_for(lambda: site.report.status.state == "ok")
    site.forget_everything()
    site.ask("clear-history")


def sent(page):
    return page.locator("#entries .gesture strong")


def connections(site):
    return len(psutil.Process(site.daemon.process.pid).net_connections("unix"))


def test_a_gesture_is_drawn_named_and_listed_and_moves_nothing(site, page):
    site.open(page)
    fixed = [
        button(page, "I just tried and it missed"),
        page.get_by_role("tab", name="Gestures"),
    ]
    fixed += [button(page, "Clear history")]
    before = [place(each) for each in fixed]
    site.send("double_tap")
    expect(page.locator("#latest[data-tone=good]")).to_contain_text("double_tap")
    site.daemon.wait_for(lambda: page.evaluate(INKED_PIXELS) > 50)
    expect(sent(page)).to_have_text(["double_tap"])
    assert [place(each) for each in fixed] == before
    assert page.locator("h1").bounding_box()["height"] < 40
    for view in ("History", "Gestures", "Teach", "Trial"):
        show(page, view)
        check_screen(page)
        assert not page.evaluate(OUT_OF_ORDER)


def test_nothing_is_missed_while_it_is_closed_hidden_or_on_another_sensor(site, page):
    site.send("tap_in")
    site.open(page)
    expect(sent(page)).to_have_text(["tap_in"])
    while_open = connections(site)
    page.evaluate(SET_HIDDEN, True)
    site.daemon.wait_for(lambda: connections(site) < while_open)
    site.send("tap_out")
    page.evaluate(SET_HIDDEN, False)
    expect(sent(page)).to_have_text(["tap_out", "tap_in"])
    page.get_by_label("Sensor", exact=True).select_option("door")
    expect(page.get_by_role("alert")).to_contain_text("absent")
    expect(sent(page)).to_have_count(0)
    site.send("double_tap")
    page.get_by_label("Sensor", exact=True).select_option("desk")
    expect(sent(page)).to_have_text(["double_tap", "tap_out", "tap_in"])
    page.reload()
    expect(sent(page)).to_have_count(3)
    expect(page.locator("#last-sent")).to_contain_text("“double_tap”")


def test_the_history_is_filtered_counted_by_day_and_read_to_its_end(site, page):
    zone = ZoneInfo("Pacific/Auckland")
    # The end of a day in the browser's zone, which is another day in UTC.
    evening = datetime.now(zone).replace(hour=0, minute=0, second=0) - timedelta(days=1, minutes=30)
    rows = [
        (
            id_at((evening + timedelta(seconds=n)).astimezone(UTC)),
            "gesture" if n < 230 else "rejected",
            details,
        )
        for n in range(240)
        for details in [{"gesture": "wiggle" if n % 10 else "tap_out", "confidence": 0.9}]
    ]
    database = History(site.daemon.state_folder).connect()
    for row_id, kind, details in rows:
        text = msgspec.json.encode(details | ({"reason": "unknown"} if kind == "rejected" else {})).decode()
        database.execute("INSERT INTO entries VALUES (?, ?, 'desk', ?)", [row_id, kind, text])
    database.close()
    site.open(page)
    day = page.locator("#days button").nth(4)
    expect(day).to_have_accessible_name(f"230 {evening:%a}")
    expect(day).to_have_accessible_description(re.compile("230 sent, 10 not sent"))
    site.send("tap_in")
    expect(page.locator("#days button").last).to_have_accessible_description(re.compile("Today: 1 sent"))
    expect(day).to_have_accessible_description(re.compile("230 sent, 10 not sent"))
    day.click()
    for shown in range(25, 240, 25):
        expect(page.locator("#entries time")).to_have_count(shown)
        button(page, "Show older").press("Enter")
    expect(sent(page)).to_have_count(230)
    expect(page.locator("#history-end")).to_have_text("Nothing older fits this filter.")
    expect(page.locator("#history-end")).to_be_focused()
    page.get_by_label("Of gesture").select_option("tap_out")
    expect(sent(page)).to_have_count(23)
    expect(day).to_have_accessible_description(re.compile("230 sent, 10 not sent"))
    page.get_by_label("Show").select_option("Not sent")
    expect(page.locator("#entries time")).to_have_count(1)
    expect(page.locator("#entries .day")).to_contain_text("230 sent, 10 not sent")
    page.get_by_label("Show").select_option("Everything")
    page.get_by_label("Up to").fill("23:30")
    expect(page.locator("#entries time").first).to_have_text("23:30:50")
    button(page, "Clear history").click()
    button(page, "Clear").click()
    expect(page.locator("#history-end")).to_have_text("Nothing fits this filter.")


def test_with_the_history_off_the_list_says_that_it_has_holes(site, page):
    with site.settings({"history": {"enabled": False}}):
        site.open(page)
        expect(page.locator("#history-end")).to_contain_text("misses what happens while the page is closed")
        site.send("tap_in")
        expect(sent(page)).to_have_text(["tap_in"])


def test_rows_do_not_move_under_the_focus(site, page):
    site.open(page)
    page.get_by_label("Keep clips").check()
    site.daemon.wait_for(lambda: site.report.status.keeping_clips)
    site.send("tap_out")
    review = page.locator("#entries .gesture").get_by_role("button", name="Review tap_out").first
    review.focus()
    name, before = focused(page), place(review)
    site.send("tap_in")
    expect(page.locator("#newer")).to_be_visible()
    assert (focused(page), place(review)) == (name, before)
    page.locator("#newer").press("Enter")
    expect(sent(page).first).to_have_text("tap_in")
    assert focused(page) == "Newest first"
    press(page, "Keep clips", "Space")
    site.daemon.wait_for(lambda: not site.report.status.keeping_clips)


def test_a_timed_pause_is_set_by_keyboard_and_stays_in_the_heading(site, page):
    site.open(page)
    button(page, "Pause").focus()
    press(page, "Pause for")
    press(page, "30 minutes", "ArrowRight")
    check_screen(page)
    press(page, "Pause")
    expect(page.locator("#latest")).to_contain_text(re.compile(r"PausedNothing is sent until .*\d:\d\d"))
    left = datetime.fromisoformat(site.report.status.paused_until) - datetime.now(UTC)
    assert timedelta(minutes=55) < left < timedelta(hours=1)
    before = site.report.status.counters.rejected.get("paused", 0)
    site.board.perform(real("tap_in"))
    site.daemon.wait_for(lambda: site.report.status.counters.rejected.get("paused", 0) > before)
    expect(page.locator("#sensor option").first).to_have_text("desk (paused)")
    assert page.locator("#latest strong").inner_text() == "Paused"
    button(page, "Resume").click()
    expect(page.locator("#entries")).to_contain_text("Resumed")
    expect(page.locator("#entries")).not_to_contain_text("the sensor was paused")


def test_clips_leave_the_list_when_they_go_and_can_be_cleared_with_it(site, page):
    site.daemon.control.keep_clips(True, "desk")
    site.open(page)
    site.board.perform(real("tap_out"), rest_s=2)
    expect(page.get_by_role("button", name="Review tap_out").first).to_be_visible()
    # Long ago, so that the page does not read it again with the newest clips.
    folder = site.daemon.state_folder / "desk/clips"
    for path in sorted(folder.glob("*-gesture.*"))[:2]:
        old = re.sub(rb'"\d{4}(-\d\d-\d\dT)', rb'"2020\1', path.read_bytes())
        (folder / f"2020{path.name[4:]}").write_bytes(old if "meta" in path.suffix else path.read_bytes())
    page.reload()
    expect(page.locator("#entries .gesture").get_by_role("button")).to_have_count(2)
    for path in folder.glob("2020*"):
        path.unlink()
    expect(page.locator("#entries .gesture").get_by_role("button")).to_have_count(1)
    site.daemon.control.keep_clips(False, "desk")
    button(page, "Clear history").click()
    expect(page.get_by_label("Also delete its")).to_be_checked()
    button(page, "Clear").click()
    expect(page.locator("#notice")).to_have_text("The history is cleared.")
    expect(page.locator("#entries").get_by_role("button")).to_have_count(0)
    assert not list(folder.iterdir())


def test_today_becomes_yesterday_at_midnight(site, page):
    site.send("tap_in")
    site.open(page)
    expect(page.locator("#entries .day strong")).to_have_text(["Today"])
    page.evaluate("{ const now = Date.now; Date.now = () => now() + 86400e3; null }")
    expect(page.locator("#entries .day strong")).to_have_text(["Yesterday"])
    expect(page.locator("#days").get_by_title("Today")).to_have_count(1)


def test_sensitivity_and_switches_are_the_daemons_own(site, page):
    site.open(page, "gestures")
    for _ in range(3):
        page.get_by_role("slider").press("ArrowRight")
    site.daemon.wait_for(lambda: site.report.sensitivity == pytest.approx(0.65))
    button(page, "Back to 50%").click()
    expect(page.get_by_role("slider")).to_have_value("0.5")
    switch = page.get_by_role("switch", name="Use “tap_in”")
    switch.press("Space")
    site.daemon.wait_for(lambda: "tap_in" not in site.report.enabled)
    site.board.perform(real("tap_in"))
    expect(page.locator("#latest")).to_contain_text("tap_inNot sent")
    expect(switch).to_be_focused()
    site.daemon.control.switch_gesture("tap_in", None, "desk")
    expect(switch).to_be_checked()


def test_it_says_how_to_make_each_gesture_and_follows_a_reload_of_the_settings(site, page):
    site.open(page, "gestures")
    row = page.locator("#gesture-list li").filter(has=page.get_by_text("tap_in", exact=True))
    expect(row).to_contain_text("toward the sensor")
    site.daemon.wait_for(lambda: page.locator("#guide img").evaluate("picture => picture.naturalWidth"))
    with site.settings(second="hall", arming_gesture="tap_in", gestures=["tap_out"]):
        expect(page.locator("#sensor option")).to_have_text(["desk", "hall (fault)"])
        expect(row).to_contain_text("Arms the sensor")
        expect(page.get_by_role("switch", name="Use “wiggle”")).not_to_be_checked()
        expect(page.locator("#latest")).to_contain_text("Make “tap_in” first")
        page.get_by_label("Sensor", exact=True).select_option("hall")
        expect(page.locator("#notes")).to_contain_text("direction is lost")
    expect(page.locator("#notice")).to_contain_text("no sensor “hall”")
    expect(row).not_to_contain_text("Arms the sensor")


def test_the_dial_shows_the_hands_travel(site, page):
    with site.settings(dial_gesture="double_tap"):
        site.open(page)
        expect(page.locator("#dial")).to_contain_text("not in use")
        # Simulated: no real recording holds a hand that travels and stays.
        travel_m = 0.08 * (1 - np.cos(np.pi * np.linspace(0, 1, RATE_HZ))) / 2
        travel_m = np.concatenate([np.zeros(300), travel_m, np.full(2 * RATE_HZ, 0.08)])
        hand = 0.2 * np.exp(4j * np.pi * travel_m / site.report.format.wavelength_m)[:, None]
        hand += np.random.default_rng(1).normal(0, 0.005, (len(hand), 2)) @ [[1], [1j]]
        site.board.perform(np.concatenate([real("double_tap")[:-700], hand]))
        expect(page.locator("#entries")).to_contain_text("The dial moved")
        expect(page.locator("#dial")).to_contain_text("cm toward")
        assert float(page.get_by_role("meter").get_attribute("aria-valuenow")) == pytest.approx(8, abs=2)
        check_screen(page)


def test_a_slow_reply_never_lands_under_another_sensor(site, page):
    site.send("wiggle")
    held = []
    page.route(
        re.compile("/api/(history|gestures)"),
        lambda route: (
            held.append(route) if route.request.post_data_json["sensor"] == "desk" else route.fallback()
        ),
    )
    site.open(page)
    site.daemon.wait_for(lambda: page.evaluate("true") and len(held) == 2)
    replies = [route.fetch() for route in held]
    page.get_by_label("Sensor", exact=True).select_option("door")
    expect(page.locator("#notes")).to_contain_text("direction is lost")
    for route, reply in zip(held, replies, strict=True):
        route.fulfill(response=reply)
    page.evaluate("fetch('/static/icon.svg').then(() => {})")
    assert "wiggle" not in page.locator("#views").text_content().replace(
        page.locator("#guide").text_content(), ""
    )


def test_a_frozen_server_shows_and_a_failed_request_is_taken_back(site, page):
    site.open(page)
    site.ui.send_signal(signal.SIGSTOP)
    try:
        page.route("**/api/keep-clips", lambda route: None)
        page.get_by_label("Keep clips").click()
        expect(page.locator("#state")).to_have_text("Not connected")
        expect(page.get_by_label("Keep clips")).not_to_be_checked()
        expect(page.locator("#notice")).to_contain_text("connection was lost")
        expect(page.locator("#latest")).to_contain_text("Not listening")
        check_screen(page)
    finally:
        site.ui.send_signal(signal.SIGCONT)
    expect(page.locator("#state")).to_have_text("Working")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_restart_of_the_daemon_is_shown_and_marked_in_the_history(site, page):
    site.daemon.control.switch_gesture("wiggle", False, "desk")
    site.daemon.control.set_sensitivity(0.8, "door")
    site.open(page)
    site.board.silence()
    site.daemon.stop()
    try:
        expect(page.get_by_role("alert")).to_contain_text("no daemon is running", ignore_case=True)
        expect(page.locator("#entries")).to_contain_text("radard stopped")
        check_screen(page, accessibility=False)
        page.reload()
        show(page, "Gestures")
        expect(page.get_by_role("switch", name="Use “tap_in”")).to_be_checked()
        expect(page.get_by_role("switch", name="Use “tap_in”")).to_be_disabled()
        expect(page.get_by_role("switch", name="Use “wiggle”")).not_to_be_checked()
        page.get_by_label("Sensor", exact=True).select_option("door")
        expect(page.get_by_role("slider")).to_have_value("0.8")
        expect(page.get_by_role("slider")).to_be_disabled()
        page.get_by_label("Sensor", exact=True).select_option("desk")
        expect(page.get_by_role("slider")).to_have_value("0.5")
    finally:
        site.daemon.start()
        site.daemon.control.switch_gesture("wiggle", None, "desk")
        site.board.keep_still()
    expect(page.locator("#state")).to_have_text("Working")
    expect(page.locator("#entries")).to_contain_text("radard started")


def test_it_is_locked_until_the_printed_address_is_opened_once(site, page):
    plain = site.address.partition("?")[0]
    page.goto(plain)
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Run radard ui")
    expect(page.get_by_role("tab")).to_have_count(0)
    site.open(page)
    assert "token" not in page.url
    assert not page.context.cookies()
    page.goto(plain)
    expect(page.locator("#state")).to_have_text("Working")
