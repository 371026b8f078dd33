"""Lessons and changes on the page, at each width, as far as no model has to be trained."""

import pytest
from playwright.sync_api import expect

from tests.rig.site import button, check_screen, dialog, focused, place, press, real, show

pytestmark = pytest.mark.realtime

MARKUP = "<script>alert(1)</script><img src=x> ü/" + "W" * 20


@pytest.fixture(autouse=True)
def fresh(site):
    yield
    site.forget_everything()


def repetitions(page):
    return page.locator("#repetitions li:not(.dropped)")


def begin(site, page, count):
    site.open(page, "teach")
    page.get_by_label("Name of the gesture").fill("lamp")
    page.get_by_label("Name of the gesture").press("Enter")
    site.wait_muted()
    site.board.rest(2)
    site.board.perform(real("tap_in", count), rest_s=2)
    expect(repetitions(page)).to_have_count(count)


def test_no_slip_of_the_hand_or_the_keyboard_loses_a_lesson(site, page):
    published, paused = len(site.daemon.gestures()), site.report.status.counters.rejected.get("paused")
    begin(site, page, 2)
    expect(page.locator("#lesson-prompt")).to_contain_text("Do “lamp”, then keep still (3 of 5)")
    expect(page.locator("#latest[data-tone=good]")).to_have_count(0)
    before = place(button(page, "Stop"))
    press(page, "Stop")
    expect(button(page, "Add more")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("needs at least 3")
    expect(page.get_by_role("heading", name="Lesson: “lamp”")).to_be_in_viewport()
    check_screen(page)
    assert place(button(page, "Add more")) == before
    button(page, "Add more").dblclick(delay=80)
    site.wait_muted()
    expect(button(page, "Stop")).to_be_visible()
    expect(page.locator("#notice")).to_be_hidden()
    press(page, "Repetition 1", "Space")
    expect(repetitions(page)).to_have_count(1)
    assert focused(page).startswith("Repetition 1")
    button(page, "Discard the lesson").dblclick()
    page.keyboard.press("Enter")
    button(page, "Keep it").click()
    expect(repetitions(page)).to_have_count(1)
    assert len(site.daemon.gestures()) == published
    assert site.report.status.counters.rejected.get("paused") == paused


def test_a_lesson_goes_on_after_a_reload_and_outlives_a_restart(site, page):
    begin(site, page, 1)
    page.reload()
    expect(button(page, "Stop")).to_be_visible()
    site.board.perform(real("tap_in", first=3), rest_s=2)
    expect(repetitions(page)).to_have_count(2)
    site.stop_ui()
    site.wait_muted(False)
    site.start_ui()
    expect(page.locator("#lesson-prompt")).to_contain_text("has not been saved yet")
    expect(repetitions(page)).to_have_count(2)


def test_discard_acts_on_the_lesson_that_it_showed(site, page):
    begin(site, page, 1)
    button(page, "Discard the lesson").click()
    site.forget_everything()
    site.ask("start-lesson", name="none", repetitions=5)
    button(page, "Discard").click()
    expect(dialog(page)).to_contain_text("nothing was changed")
    button(page, "Keep it").click()
    expect(page.locator("#lesson-prompt")).to_contain_text("motion to ignore")


def test_rename_undo_and_redo_by_keyboard_with_a_name_that_is_markup(site, page):
    site.open(page, "gestures")
    button(page, "Rename “tap_in”").press("Enter")
    page.keyboard.type("wiggle\n")
    expect(dialog(page)).to_contain_text("already a gesture")
    expect(page.get_by_label("New name")).to_have_value("wiggle")
    check_screen(page)
    page.get_by_label("New name").fill(MARKUP)
    expect(page.locator("#notice")).to_be_hidden()
    page.keyboard.press("Enter")
    row = page.locator("#gesture-list li").filter(has=page.get_by_text(MARKUP, exact=True))
    expect(row).to_contain_text("toward the sensor")
    site.board.perform(real("tap_in"))
    expect(page.locator("#latest")).to_contain_text(MARKUP)
    check_screen(page, accessibility=False)

    for step, name in (("Undo", "tap_in"), ("Redo", MARKUP)):
        press(page, step)
        expect(dialog(page)).to_contain_text("Rename “tap_in” to")
        press(page, step)
        expect(button(page, f"Rename “{name}”")).to_be_visible()
        expect(button(page, step)).to_be_focused()
    press(page, "Forget “wiggle”")
    press(page, "Forget")
    expect(button(page, "Forget “wiggle”")).to_be_hidden()
    expect(page.get_by_role("heading", name="Gestures", exact=True)).to_be_focused()
    assert set(site.report.labels) == {MARKUP, "double_tap", "tap_out"}
    show(page, "History")
    expect(page.locator("#entries")).to_contain_text(MARKUP)
    check_screen(page, accessibility=False)


def test_undo_refuses_once_another_page_has_made_a_change(site, page):
    site.change("rename", name="tap_in", new_name="lamp")
    site.open(page, "gestures")
    button(page, "Undo").click()
    site.change("rename", name="tap_out", new_name="fan")
    expect(page.locator("#gesture-list")).to_contain_text("fan")
    dialog(page).get_by_role("button", name="Undo").click()
    expect(dialog(page)).to_contain_text("changed elsewhere")
    assert {"lamp", "fan"} <= set(site.report.labels)


def test_a_sensor_with_no_gestures_points_to_the_page_and_not_to_a_command(site, page):
    with site.settings(model=None):
        site.open(page, "teach")
        expect(page.get_by_role("alert")).to_contain_text("Open Teach")
        check_screen(page, accessibility=False)
        show(page, "History")
        check_screen(page, accessibility=False)


def test_review_offers_no_correction_that_cannot_work(site, page):
    site.daemon.control.keep_clips(True, "desk")
    with site.settings(gestures=["tap_in", "wiggle"]):
        site.open(page)
        site.board.perform(real("tap_out"), rest_s=2)
        page.get_by_role("button", name="Review tap_out").first.click()
        expect(dialog(page)).to_contain_text("Clip at")
        expect(page.get_by_role("radio", name="tap_out")).to_have_count(0)
        expect(page.get_by_role("radio", name="double_tap")).to_have_count(0)
        check_screen(page)


def test_a_miss_is_kept_for_review_even_where_nothing_moved(site, page):
    site.open(page)
    site.board.silence()
    try:
        site.board.perform(site.board.noise(30), rest_s=0, fade_out=False)
        button(page, "I just tried and it missed").click()
        expect(dialog(page)).to_contain_text("saw no motion")
    finally:
        site.board.keep_still()
    expect(button(page, "Learn from it")).to_have_count(0)
    check_screen(page, accessibility=False)
    button(page, "Close").click()
    expect(page.locator("#entries")).to_contain_text("A missed try")

    site.board.perform(real("tap_out", 2), rest_s=2)
    button(page, "I just tried and it missed").click()
    dialog(page).get_by_role("listitem").filter(has_text="gave: “tap_out”").first.get_by_role(
        "button"
    ).click()
    expect(page.get_by_role("radio", name="tap_out")).to_be_visible()
    check_screen(page, accessibility=False)


def test_learning_the_next_hour_can_be_started_and_stopped(site, page):
    site.open(page, "teach")
    button(page, "Use the next hour").click()
    page.reload()
    expect(page.locator("#room-state")).to_contain_text("Learning the room until")
    button(page, "Stop learning").click()
    expect(button(page, "Use the next hour")).to_be_focused()
