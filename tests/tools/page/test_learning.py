"""What trains a model. That is slow, so each runs once, and the window changes its width at every screen."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from radard.learning.teaching.lesson import Lesson, store_lesson
from radard.learning.teaching.listener import motions_in_file
from radard.learning.teaching.sensor import TaughtSensor
from radard.simulator import Scene, simulate
from tests.rig.site import button, check_screen, dialog, real, show, take

pytestmark = pytest.mark.realtime

FAINT = 0.005


@pytest.fixture(scope="module")
def tab(browser):
    with browser.new_context(locale="en-GB", viewport={"width": 1200, "height": 667}) as context:
        yield context.new_page()


@pytest.fixture(autouse=True)
def fresh(site):
    yield
    site.forget_everything()


def check_both_widths(page):
    """It ends at the other width, so that the steps take turns."""
    check_screen(page)
    page.set_viewport_size({"width": 1200 if page.viewport_size["width"] == 375 else 375, "height": 667})
    check_screen(page, accessibility=False)


def give_lesson(site, page, name, samples):
    site.open(page, "teach")
    if name:
        page.get_by_label("Name of the gesture").fill(name)
    button(page, "Start the lesson" if name else "Teach a motion to ignore").click()
    site.wait_muted()
    site.board.perform(samples, rest_s=3)
    expect(button(page, "Add more")).to_be_visible()
    page.reload()
    button(page, "Check and save").click()


def test_a_lesson_is_reported_before_it_is_saved_and_its_examples_can_be_removed(site, page):
    site.change("forget", name="tap_out")
    give_lesson(site, page, "lamp", real("tap_out", 6))
    expect(dialog(page)).to_contain_text(re.compile(r"[45] of 5.*someone simulated nearby", re.S))
    assert "lamp" not in site.report.labels
    check_both_widths(page)
    dialog(page).get_by_role("button").first.click()
    expect(page.locator("#notice")).to_contain_text("Done: teach “lamp” from 5 repetitions")
    check_both_widths(page)
    site.board.perform(real("tap_out", first=9))
    expect(page.locator("#latest[data-tone=good]")).to_contain_text("lamp")

    show(page, "Gestures")
    expect(page.locator("#gesture-list li", has_text="As taught").locator("svg")).to_be_visible()
    button(page, "Examples of “lamp”").click()
    expect(dialog(page).get_by_role("listitem")).to_have_count(5)
    check_both_widths(page)
    button(page, "Remove example 2").click()
    button(page, "Remove").click()
    expect(dialog(page).get_by_role("listitem")).to_have_count(4)
    expect(page.locator("#gesture-list")).to_contain_text("4 examples")
    for example in site.ask("examples", name="lamp")["examples"][1:]:
        site.change("remove-example", id=example["id"])
    button(page, "Close").click()
    button(page, "Examples of “lamp”").click()
    button(page, "Remove example 1").click()
    button(page, "Remove").click()
    button(page, "Go ahead anyway").click()
    expect(dialog(page)).to_contain_text("None is left")
    expect(dialog(page).get_by_role("listitem")).to_have_count(0)


def test_a_shipped_gestures_motion_is_offered_its_new_name_and_a_stale_yes_is_refused(site, page):
    give_lesson(site, page, "lamp", real("tap_in", 6))
    expect(dialog(page)).to_contain_text("easily confused with “tap_in”")
    check_both_widths(page)
    lesson = site.stored_lesson()
    site.ask("choose-repetition", id=lesson.id, number=lesson.repetitions.index(lesson.kept[0]) + 1, on=False)
    button(page, "Go ahead anyway").click()
    expect(dialog(page)).to_contain_text("lesson has changed")
    assert "lamp" not in site.report.labels
    button(page, "Rename “tap_in” to “lamp” instead").click()
    expect(page.locator("#notice")).to_contain_text("rename “tap_in” to “lamp”")
    assert "lamp" in site.report.labels
    assert not site.stored_lesson()


def test_a_lesson_too_faint_to_work_is_refused_with_its_cause(site, page):
    # A real take under simulated noise. Its marks find the repetitions, as a listener hardly could.
    recording = take("tap_in_2")
    faint = replace(recording, samples=FAINT * recording.samples[:] + site.board.noise(recording.duration_s))
    lesson = Lesson("lamp", 5)
    lesson.add(motions_in_file(faint, "tap_in", 5))
    for each in lesson.repetitions:
        each.choice = True
    site.stop_ui()
    store_lesson(TaughtSensor.from_report(site.report, None), lesson)
    site.start_ui()
    site.open(page, "teach")
    button(page, "Check and save").click()
    expect(page.locator("#notice")).to_contain_text(re.compile("too faint to work.*Move closer"))
    check_both_widths(page)
    assert not site.report.status.taught


def test_a_lesson_lets_go_of_the_sensor_when_its_page_is_closed_and_says_so(site, page):
    site.open(page, "teach")
    button(page, "Teach a motion to ignore").click()
    site.wait_muted()
    page.goto("about:blank")
    site.wait_muted(False)
    site.open(page, "teach")
    expect(page.locator("#lesson-prompt")).to_contain_text("because the page was closed")
    check_both_widths(page)


def test_a_lesson_of_what_to_ignore_asks_before_it_silences_a_gesture(site, page):
    give_lesson(site, page, None, real("tap_out", 6))
    expect(dialog(page)).to_contain_text("gave “tap_out” before")
    expect(dialog(page)).to_contain_text("a true “tap_out” may be ignored")
    check_both_widths(page)
    page.route("**/api/confirm", lambda route: (route.fetch(timeout=0), route.abort()), times=1)
    button(page, "Go ahead anyway").click()
    expect(dialog(page)).to_contain_text("did not answer")
    button(page, "Go ahead anyway").click()
    expect(page.locator("#notice")).to_contain_text("Done")
    page.set_viewport_size({"width": 375, "height": 667})
    show(page, "Gestures")
    assert page.get_by_text("Motions to ignore", exact=True).first.bounding_box()["height"] < 40


def test_a_correction_that_would_take_over_a_gesture_warns_first(site, page):
    site.daemon.control.keep_clips(True, "desk")
    site.open(page)
    site.board.perform(real("tap_out"), rest_s=2)
    page.get_by_role("button", name="Review tap_out").first.click()
    page.get_by_role("radio", name="wiggle").check()
    check_both_widths(page)
    button(page, "Learn from it").click()
    expect(dialog(page)).to_contain_text("a true “tap_out” may give “wiggle”")
    check_both_widths(page)
    button(page, "Cancel").click()
    assert not site.report.status.taught


def test_a_trial_counts_hits_and_mistakes_sends_nothing_and_learns(site, page):
    published = len(site.daemon.gestures())
    site.open(page, "trial")
    page.get_by_label("Times for each gesture").fill("1")
    button(page, "Start the trial").click()
    site.wait_muted()
    for step in range(1, 5):
        prompt = page.locator("#trial-prompt")
        expect(prompt).to_contain_text(f"({step} of 4)")
        asked = re.search("“(.*)”", prompt.inner_text())[1]
        if asked == "wiggle":
            site.board.silence()
            expect(page.locator("#trial-how")).to_contain_text("fingers")
            check_both_widths(page)
            site.board.keep_still()
            site.board.rest(10)
        else:
            site.board.perform(real(asked))
    expect(prompt).to_contain_text("make no gesture")
    site.board.perform(real("tap_out", first=5), rest_s=60)
    expect(page.locator("#trial-scores")).to_have_text("heard3 of 4missed1taken for another0false events1")
    site.wait_muted(False)
    assert len(site.daemon.gestures()) == published
    check_both_widths(page)
    mistake = page.locator("#mistakes li", has_text="Ordinary activity gave “tap_out”")
    expect(page.locator("#trial-verdict")).to_contain_text(
        re.compile("Not dependable yet.*run the trial again")
    )
    mistake.get_by_role("button").click()
    expect(dialog(page).get_by_role("img")).to_be_visible()
    check_both_widths(page)
    button(page, "Yes, I meant no gesture").click()
    expect(dialog(page)).to_contain_text("mistake of a trial?")
    dialog(page).get_by_role("button").first.click()
    expect(mistake).to_contain_text("Learned")
    site.daemon.cli("gestures", "undo", "--yes", "--sensor", "desk", "--config", site.daemon.config)
    expect(mistake).not_to_contain_text("Learned")


def test_the_next_hour_of_the_room_shows_and_the_last_is_learned(site, page):
    site.open(page, "teach")
    button(page, "Use the next hour").click()
    expect(page.locator("#latest")).to_contain_text("Learning the room")
    button(page, "Stop learning").click()
    expect(page.locator("#state")).to_have_text("Working")
    chores = Scene("taps", site.report.format, distractions=1, chores=True)
    site.board.perform(simulate(chores, duration_s=20).samples, rest_s=5)
    button(page, "Use the last hour").click()
    expect(dialog(page)).to_contain_text("of the room?")
    check_both_widths(page)
    dialog(page).get_by_role("button").first.click()
    show(page, "Gestures")
    expect(page.locator("#gesture-list")).to_contain_text("from the room")
