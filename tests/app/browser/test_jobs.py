"""Each test does one job with real input events, and checks the files that result."""

import json
from pathlib import Path

import numpy as np
import pypdf
import pytest
import soundfile

import pianotrans
from benchmarks.app_driver import start_server
from benchmarks.browser_drivers import wait_until
from tests.app.browser.conftest import open_waltz
from tests.app.pieces import (
    LESSON_BARS,
    WALTZ,
    list_waltz_notes,
    read_written_notes,
    write_lesson,
    write_waltz,
)
from tests.report.browser.test_storage import open_second_tab
from tests.synthesis import TUNE

READING = "pages.score.reading"


def export_file(page, command, suffix):
    if page.evaluate("$('[data-panel=print]').hidden"):
        page.click("[data-tab=print]")
    page.click(f"#exports [data-command={command}]")
    return page.receive_download(suffix)


def export_notes(page):
    return read_written_notes(export_file(page, "saveMusicXml", ".musicxml").read_bytes())


def select_note(page, note_id):
    """Click a note, which plays from it, and pause."""
    page.click(page.locate_note(note_id))
    page.press("Space")
    assert page.evaluate("selection.single.id") == note_id


def test_edits_in_both_views_are_exported_exactly_and_survive_a_killed_server(browser):
    with start_server("library") as (process, address):
        page = open_waltz(browser.open(address))
        assert page.evaluate("[...document.querySelectorAll('#score .is-doubtful')].length") == 1
        select_note(page, 1)
        page.press("↓")
        select_note(page.wait_for_score(), 2)
        page.click_command("delete")
        select_note(page.wait_for_score(), 3)
        page.click_command("leftHand")
        page.wait_for_score()
        step = (page.locate_note(6) - page.locate_note(5))[1]  # From F5 down to E5.
        page.click(page.locate_note(5) + np.array([0, 3 * step]), count=2)  # C5.
        page.press("2")
        page.drag(page.locate(4.2, 76), page.locate(4.2, 79))
        page.press("Delete", "Ctrl+z", "1")
        page.wait_for_score()
        shown_count = page.evaluate("document.querySelectorAll('#score .note').length")
        process.kill()
        process.wait()
        page.press("Delete")
        page.wait_for("$('#warning').innerText.startsWith('Your last edits are not saved')")
        page.press("Ctrl+z")
    expected = list_waltz_notes()
    expected[9] = (3, 79, 1)
    expected[1:4] = [(1, 71, 1), (1, 76, 2), (2, 72, 1)]
    with start_server("library") as (process, address):
        page.open(address).click_text("waltz")
        assert export_notes(page.wait_for_page("piece")) == (["3/4"], sorted(expected))
        assert shown_count == len(expected)
        played = pianotrans.load(export_file(page, "saveMidi", ".mid")).notes
        assert sorted(played["pitch"]) == sorted(pitch for _, pitch, _ in expected)
        page.press(*["Ctrl+z"] * 5)
        assert export_notes(page) == (["3/4"], sorted(list_waltz_notes()))
        page.click("#back")
        page.wait_for_page("").click("#quit")
        assert process.wait(20) == 0


def test_bars_are_corrected_by_reading_values_note_and_taps(waltz):
    page = waltz
    page.wait_for("$('#readings button:nth-child(2) svg')")
    page.click_command("scaleValues")
    assert page.wait_for_score().evaluate(f"{READING}.tempo") == pytest.approx(240, rel=0.05)
    page.click_command("scaleValues", is_reverse=True)
    page.choose_setting("upbeat_beats", 1)
    assert export_notes(page)[1][:3] == [(0, 48, 2), (0, 72, 1), (1, 43, 2)]

    select_note(page.wait_for_score(), 7)  # It is beat 3 of the played bar 2.
    page.click_command("startBar")
    assert page.wait_for_score().get_text("#selection-details").split(" · ")[1].endswith("beat 1")

    page.click("[data-tab=bars]")
    page.click("#readings button:nth-child(2)")
    label = page.wait_for_score().get_text("#readings [aria-pressed=true] > :last-child")
    assert page.evaluate(f"{READING}.time_signature") == label

    page.choose_setting("time_signature", "2/4")
    page.click_command("startTapping")
    for time_sec in np.arange(1.02, 12, 1):  # The clock is set, since a loaded machine taps late.
        descriptor = json.dumps({"value": time_sec, "configurable": True})
        page.evaluate(f"void Object.defineProperty(player, 'timeSec', {descriptor})")
        page.press("t") if time_sec < 6 else page.click("#tap")
    page.click_command("finishTapping")
    bars = 1 + (WALTZ["onset_sec"] - 1).astype(int)
    signatures, notes = export_notes(page)
    assert (signatures, [x[0] for x in notes]) == (["2/4"], bars.tolist())


def test_cursor_follows_the_sound_and_a_drag_loops_bars(waltz):
    page = waltz
    page.click(page.locate_note(5))
    page.wait_for("player.timeSec > 2.6")
    page.press("Space")
    page.click(page.locate_note(6) + np.array([0, 40]))  # The staff only moves the playhead.
    assert page.locate_element(".cursor")[0] == pytest.approx(page.locate_note(6)[0], abs=3)
    page.press(".")
    assert page.locate_element(".cursor")[0] == pytest.approx(page.locate_note(7)[0], abs=3)
    page.drag(page.locate_note(6), page.locate_note(10))
    assert page.evaluate("[player.activeLoop.startSec, player.activeLoop.endSec]") == pytest.approx(
        [2.44, 5.44], abs=0.01
    )
    assert page.evaluate("document.querySelectorAll('.looped').length") == 2
    assert page.evaluate("editor.sequence.edits.size") == 0


def test_print_options_are_on_the_screen_and_in_the_pdf(waltz):
    page, title = waltz, "<b>Valse</b> & co"
    page.click("#title")
    page.driver.switch_to.active_element.send_keys(title)
    page.click("[data-tab=print]")
    page.choose_setting("page_size", "letter")
    page.choose_setting("transpose", 2)
    page.click("#composer")
    page.driver.switch_to.active_element.send_keys("Anonymous")
    page.click("header [data-command=savePdf]")  # The typed text is committed first.
    (pdf_page,) = pypdf.PdfReader(page.receive_download(".pdf")).pages
    assert [round(x) for x in pdf_page.mediabox[2:]] == [612, 792]
    for text in (
        pdf_page.extract_text(),
        page.wait_for_score().evaluate("$('#score').textContent"),
    ):
        assert title in text
        assert "Anonymous" in text
    assert export_notes(page)[1] == sorted((x, y + 2, z) for x, y, z in list_waltz_notes())


def test_two_tabs_keep_each_others_edits(waltz, library):
    page = waltz
    select_note(page, 1)
    with open_second_tab(page, page.driver.current_url):
        page.wait_for_score().press("→", "Delete")
        page.wait_for_score()
    page.press("↑")
    page.wait_for(f"isScoreCurrent() && editor.sequence.notes.all.length == {len(WALTZ) - 1}")
    (path,) = library.glob("*/piece.json")
    edits = dict(json.loads(path.read_text())["edits"])
    assert (edits[0], edits[1]["pitch"]) == (None, 73)


def test_dropped_recording_opens_by_touch_on_a_phone(home, wav):
    home.emulate_phone()
    home.drop_files(wav)
    page = home.wait_for_page("piece")
    assert page.evaluate("[document.documentElement.scrollWidth, pages.width]") == [390, 110]
    page.click(page.locate_note(1) + np.array([6, 6]))
    page.wait_for("player.timeSec > 1 && !$('#evidence').hidden")
    assert all(
        map(page.is_on_screen, ["#play", "[data-command=delete]", "[data-command=transpose]"])
    )
    page.click_command("transpose")
    saved = pianotrans.load(export_file(page, "saveJson", ".json"))
    assert saved.notes["pitch"].tolist() == [60, 65, 50, 67, 73]


def test_library_is_searched_renamed_and_deleted_with_a_way_back(home, library):
    page, titles = home, "[...document.querySelectorAll('#pieces .title')].map((x) => x.innerText)"
    Path("bad.wav").write_text("no audio")
    names = ["Dvořák.json", "<img src=a>.json"]
    page.drop_files(*map(write_waltz, names), Path("bad.wav").resolve())
    page.wait_for("document.querySelectorAll('#pieces .ready').length == 2")
    assert page.evaluate(titles) == ["Dvořák", "<img src=a>"]
    assert page.get_text("#uploads p").startswith("bad.wav: not an audio")
    page.click("#search")
    page.press(*"dvor")
    page.click_text("Rename")
    page.press(*"dvorak7", "Enter")
    page.wait_for(f"{titles}.join() == 'dvorak7'")
    page.click_text("Delete", "#pieces")
    page.click_text("Undo")
    page.wait_for(f"{titles}.join() == 'dvorak7' && $('#trash').hidden")
    assert sorted(json.loads(x.read_text())["title"] for x in library.glob("*/piece.json")) == [
        "<img src=a>",
        "dvorak7",
    ]


def test_lesson_shows_progress_and_loops_the_worst_bar_in_its_pass(home):
    home.drop_files(*write_lesson())
    page = home.wait_for_page("lesson")
    page.wait_for("document.querySelectorAll('#progress-table tfoot td').length == 2")
    rows = page.evaluate(
        "[...$('#progress-table').rows].map((x) => x.innerText.split(/\\s+/).join(' ').trim())"
    )
    assert rows == ["Bar Take 1 Take 2", "2 2 1 still wrong", "6 1 ✓ mended", "All 3 1"]
    page.click("#save-pdf")
    assert "mended" in pypdf.PdfReader(page.receive_download(".pdf")).pages[0].extract_text()

    page.click_text("Loop bar 2 (pass 2)")
    page.wait_for_page("piece").wait_for("player.isLooping")
    assert page.evaluate("[player.loop.startSec, player.loop.endSec]") == pytest.approx(
        [10.94, 12.94], abs=0.03
    )
    assert page.evaluate("[$('#title').value, $('#loop-pass').value]") == ["week 10", "pass 2"]
    page.click("#mistake-list button")
    page.press("↓")  # The note was misheard, so the mistake goes.
    page.wait_for("$('#mistake-count').innerText == '0 mistakes'")


def test_microphone_shows_notes_and_a_closed_tab_loses_nothing(home, library):
    page = home
    with open_second_tab(page, page.driver.current_url):
        page.click_text("Record")
        page.wait_for_page("record").click("#start-audio")
        page.wait_for("$('#note-count').innerText")
        page.wait_for("$('#clock').innerText >= '0:03'")
    (path,) = (x.parent for x in library.glob("*/piece.json"))
    wait_until((path / "notes.json").exists)
    assert soundfile.info(path / "recording.flac").duration >= 3
    assert set(pianotrans.load(path / "notes.json").notes["pitch"]) >= set(TUNE["pitch"][1:])


def test_cursor_follows_a_midi_keyboard_and_turns_the_page(home):
    home.emulate_phone()
    bars = LESSON_BARS
    home.drop_files(write_lesson()[0])
    home.wait_for_page("lesson").click("#record")
    page = home.wait_for_page("record")
    page.wait_for("$('#score .note')")
    # No browser has a fake MIDI device.
    page.evaluate(
        """void (window.keyboard = {}, navigator.requestMIDIAccess = async () =>
        ({inputs: new Map([[0, keyboard]])}), $('#score').style.maxHeight = '120px')"""
    )
    page.click("#start-midi")
    page.wait_for("keyboard.onmidimessage")
    chords = [chord for bar in [*bars[:4], *bars] for chord in bar][:-3]
    messages = [
        (500 * index + delay_ms, [0x90, pitch, velocity])
        for index, chord in enumerate(chords)
        for delay_ms, velocity in ((0, 70), (400, 0))
        for pitch in chord
    ]
    page.evaluate(
        f"""((startMs) => {json.dumps(messages)}.forEach(([ms, data]) =>
        keyboard.onmidimessage({{data, timeStamp: startMs + ms}})))(performance.now())"""
    )
    page.wait_for("$('#position').innerText == 'Bar 8' && $('#score').scrollTop > 50")
    page.wait_for(
        """((cursor, view) => cursor.top >= view.top && cursor.bottom <= view.bottom)
        (...[".cursor", "#score"].map((x) => $(x).getBoundingClientRect()))"""
    )
    page.click("#stop")
    assert page.wait_for_page("piece").evaluate("data.mistakeSummary") == "No mistakes"
