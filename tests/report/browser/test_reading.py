"""The roll, the evidence, the mistakes and the charts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans.music.notes import make_notes
from tests.report.pieces import EXTRA_SEC, WRONG_INDEX

# The fraction of the loudness plot that is painted, which is mostly the area under its curve.
PLOT_COVERAGE = """((canvas) => canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height)
  .data.filter((x, index) => index % 4 == 3 && x).length / canvas.width / canvas.height
)($("#loudness-plot"))"""


def test_click_in_a_close_chord_selects_that_note_with_its_spelling(page):
    row_height = page.evaluate("viewport.rowHeight")
    for pitch, name, offset in [(60, "C4", 0.35), (61, "D♭4", -0.35), (63, "E♭4", 0.7)]:
        page.click(page.locate(3.2 + pitch % 3 / 4, pitch) - [0, offset * row_height])
        assert page.get_text("#selection-name") == name
    page.hover(page.locate(1.2, 68))
    name, time, bar, velocity = page.get_text("#tooltip").split(" · ")
    assert (name, time, bar[:4], velocity.split()) == ("A♭4", "0:01.00", "bar ", ["velocity", "80"])
    page.click(page.locate(5, 48))
    assert page.evaluate("[$('#evidence').hidden, player.timeSec]") == [
        True,
        pytest.approx(5, abs=0.02),
    ]


def test_evidence_of_a_faint_note_looks_faint_and_says_why(page):
    page.click(page.locate(4.2, 56))
    page.wait_for("$('#explanation').innerText.startsWith('Heard clearly. Its sound jumps')")
    loud_coverage = page.evaluate(PLOT_COVERAGE)
    page.click(page.locate(4.2, 75))
    explanation = page.get_text("#explanation")
    assert explanation.startswith("Doubtful")
    assert explanation.endswith("It may be an overtone of the louder A♭3.")
    assert page.get_text("#confidence").split()[:2] == ["Confidence", "60%"]
    assert page.get_text("#threshold") == "Threshold 50%"
    assert page.evaluate(PLOT_COVERAGE) < loud_coverage / 2


def test_doubtful_notes_are_stepped_from_the_playhead(page):
    def step(*keys):
        page.press(*keys)
        return page.get_text("#doubtful-count"), page.get_text("#selection-details")[:7]

    page.click(page.locate(5, "ruler"))
    assert page.get_text("#doubtful-count") == "3 doubtful"
    assert step("d") == ("Doubtful 2 of 3", "0:07.00")
    assert step("d") == ("Doubtful 3 of 3", "0:08.00")
    assert step("Shift+d") == ("Doubtful 2 of 3", "0:07.00")
    assert step("Enter", "d") == ("Doubtful 2 of 2", "0:08.00")
    assert step("d") == ("Doubtful 1 of 2", "0:04.01")
    page.press("b")
    assert page.evaluate("player.isLooping && player.isInRange(selection.single.onset_sec)")


def test_zoom_keeps_a_dragged_passage_in_view(lesson_page):
    page = lesson_page
    page.press("-", "-")
    for _ in range(3):
        page.drag(page.locate_element("#roll", 0.9) - [0, 212], page.locate_element("#roll", 0.2))
    center_sec, span_sec, row_height = page.evaluate(
        "[viewport.centerSec, viewport.spanSec, viewport.rowHeight]"
    )
    assert page.evaluate("viewport.containsTime(120)")
    page.press("+")
    page.click_command("zoomPitch")
    assert page.evaluate("[viewport.centerSec, viewport.spanSec, viewport.rowHeight]") == (
        pytest.approx([center_sec, span_sec / 2, row_height * 1.5])
    )


def test_mistakes_are_listed_and_stepped(lesson_page, lesson):
    page = lesson_page
    assert page.get_text("#mistake-summary") == "1 wrong note, 1 missed note, 1 extra note"
    assert "missed" not in page.get_text("header")
    page.click("#mistake-list button")
    assert page.evaluate("selection.single.id") == WRONG_INDEX
    assert " for " in page.get_text("#selection-details")
    page.press("m")
    assert "not played" in page.get_text("#mistake-list [aria-current]")
    assert page.evaluate(f"viewport.containsTime({lesson.mistakes['time_sec'][1]})")
    page.click_command("mistake")
    assert page.get_text("#mistake-count") == "Mistake 3 of 3"
    assert page.evaluate("player.timeSec") == pytest.approx(EXTRA_SEC - 1)
    assert page.get_roll_color(EXTRA_SEC, 90) == pytest.approx([0x8F, 0x24, 0xB5], abs=30)


def test_bar_chart_gives_values_with_the_pass_and_goes_there(lesson_page, lesson):
    page, bars = lesson_page, lesson.bars
    point = page.locate_element("#charts canvas", 0.24)
    page.hover(point)
    location, value = page.get_text("#charts output").split(": ")
    index = 7 + int(location.split()[1])
    assert location == f"bar {bars['bar'][index]} (pass 2)"
    assert value == f"{bars['tempo_bpm'][index]:.3g} quarter notes a minute"
    page.click(point)
    assert page.evaluate("player.timeSec") == pytest.approx(bars["start_sec"][index], abs=0.1)
    assert page.evaluate("viewport.containsTime(player.timeSec)")
    page.tab_to("#charts canvas")
    page.press("End", "←", "Enter")
    assert page.evaluate("player.timeSec") == pytest.approx(bars["start_sec"][-2], abs=0.1)


def test_roll_with_thousands_of_notes_draws_each_in_its_row(browser):
    onsets_sec = np.arange(1600) / 100
    notes = make_notes(onsets_sec, onsets_sec + 0.01, np.where(onsets_sec < 8, 60, 67))
    notes["confidence"][onsets_sec >= 8] = 0.5
    pianotrans.write_report(pianotrans.Performance(notes), "report.html")
    browser.open(Path("report.html")).press("0")
    assert browser.get_roll_color(12, 67) == [0xF3, 0x92, 0x21]
    assert browser.get_roll_color(4, 60)[0] < 60
    assert [0xF3, 0x92, 0x21] not in [browser.get_roll_color(*x) for x in [(4, 67), (12, 68)]]


@pytest.mark.parametrize("pitches", [[], [3]])
def test_title_stays_text_and_a_nearly_empty_page_makes_no_request(browser, pitches):
    title = '</script></title><img src="a.png"><!-- $x 月光'
    notes = make_notes(np.zeros(len(pitches)), np.ones(len(pitches)), pitches, 0)
    performance = pianotrans.Performance(notes, title=title, pitch_range=(0, 127))
    pianotrans.write_report(replace(performance, end_sec=2), "report.html")
    browser.open(Path("report.html")).press("→", "d", "m", "b", "0", "n", "Space", "Space")
    assert browser.get_text("h1") == browser.driver.title == title
    saved = browser.save_json()
    assert (saved.title, len(saved.notes)) == (title, len(pitches) + 1)
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
