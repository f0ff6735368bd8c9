"""The page by touch, on a screen 390 pixels wide."""

import numpy as np
import pytest

from tests.report.browser.test_editing import assert_edits

RIGHT, DOWN = np.eye(2)
VIEW = "[viewport.startSec, viewport.spanSec, viewport.rowHeight, scrollY, visualViewport.scale]"


@pytest.fixture
def phone(browser, report_paths):
    browser.emulate_phone()
    return browser.open(report_paths["transcription"])


def test_edits_and_loop_by_touch(phone):
    phone.drag(phone.locate(1.7, 70), phone.locate(1.2, 70))  # It scrolls: nothing is selected.
    phone.click(phone.locate(1.7, 70))
    phone.swipe(
        phone.locate(1.7, 70), phone.locate(2.7, 70)
    )  # It scrolls: the finger did not rest.
    phone.click(phone.locate(3.5, 72), count=2)
    assert phone.get_text("#save-status") == "No edits"
    phone.click(phone.locate(1.7, 70))
    phone.wait_for("!$('#evidence').hidden")
    assert all(
        map(phone.is_on_screen, ["#play", "[data-command=delete]", "#explanation", "#gauge"])
    )
    phone.swipe(phone.locate(1.7, 70), phone.locate(1.7, 77), hold_sec=0.5)
    phone.swipe(phone.locate(1.9, 77), phone.locate(2.4, 77), hold_sec=0.5)
    phone.click("#velocity")
    phone.press(*"76")  # The tap on another note commits it to this one.
    phone.click(phone.locate(2.7, 73))
    phone.click_command("delete")
    phone.click(phone.locate(2.2, 50))
    phone.click_command("addNote")
    phone.drag(phone.locate(1.6, "ruler"), phone.locate(2.3, "ruler"))
    loop = phone.evaluate("[player.loop.startSec, player.loop.endSec]")
    assert loop == pytest.approx([1.6, 2.3], abs=0.02)
    assert_edits(phone.save_json(), [1, 3], [(1.5, 0.9, 77, 76), (2.2, 0.25, 50, 80)])


def test_pinch_zooms_the_roll_and_a_vertical_swipe_scrolls_the_page(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    center = phone.locate_element("#roll")
    _, span_sec, row_height, *_ = phone.evaluate(VIEW)
    phone.drag(*(center + x * RIGHT for x in (-40, -80, 40, 80)))
    assert phone.evaluate(VIEW)[1:] == pytest.approx([span_sec / 2, row_height, 0, 1])
    phone.drag(*(center + y * DOWN for y in (-40, -80, 40, 80)))
    view = phone.evaluate(VIEW)
    assert view[1:] == pytest.approx([span_sec / 2, 2 * row_height, 0, 1])
    phone.drag(center + 100 * DOWN, center - 50 * DOWN)
    phone.wait_for("scrollY > 50")
    assert phone.evaluate(VIEW)[:3] == view[:3]
    assert phone.get_text("#save-status") == "No edits"
