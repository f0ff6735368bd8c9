"""Edits survive a reload, stay with their transcription, and are never lost without a warning."""

from contextlib import contextmanager

import pytest

from tests.report.pieces import NOTES

NOTE_COUNT = "editor.sequence.notes.all.length"
FILL_STORAGE = """(() => {
  for (let size = 1 << 22, index = 0; size > 0; index++) {
    try { localStorage.setItem(index, "x".repeat(size)); } catch { size >>= 1; }
  }
})()"""
IS_UNLOAD_BLOCKED = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"


@contextmanager
def open_second_tab(page, path):
    first_tab = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    try:
        yield page.open(path)
    finally:
        page.driver.close()
        page.driver.switch_to.window(first_tab)


def test_edits_and_undo_survive_a_reload_in_their_own_report(page, report_paths):
    page.press("→", "Delete", "→", "↑")
    page.reload()
    assert page.get_text("#save-status") == "2 edits, kept in this browser"
    assert not page.evaluate(IS_UNLOAD_BLOCKED)
    assert page.open(report_paths["lesson"]).get_text("#save-status") == "No edits"
    page.open(report_paths["transcription"]).press("Ctrl+z")
    assert page.save_json().notes.tolist() == NOTES[1:].tolist()
    assert (
        page.get_text("#save-status") == "1 edit, kept in this browser"
    )  # A download may have been refused.


def test_two_tabs_share_their_edits(page, report_paths):
    page.press("→", "Delete")
    with open_second_tab(page, report_paths["transcription"]):
        page.press("→", "Delete")
    page.wait_for(f"{NOTE_COUNT} == {len(NOTES) - 2}")
    page.press("→", "Delete")
    assert page.reload().evaluate(NOTE_COUNT) == len(NOTES) - 3


def test_full_storage_warns_and_a_second_tab_does_not_replace_the_edits(page, report_paths):
    page.evaluate(FILL_STORAGE)
    page.press("→", "Delete")
    assert "a reload would lose your edits" in page.get_text("#warning")
    assert page.evaluate(IS_UNLOAD_BLOCKED)
    with open_second_tab(page, report_paths["transcription"]):
        page.evaluate("localStorage.removeItem(0)")
        page.press("End", "←", "Delete")
    page.wait_for("$('#warning').innerText.startsWith('Another tab')")
    assert page.save_json().notes.tolist() == NOTES[1:].tolist()
    assert page.evaluate(IS_UNLOAD_BLOCKED)
    assert page.reload().save_json().notes.tolist() == NOTES[:-1].tolist()


def test_held_key_is_one_undo_step_and_discarding_frees_the_storage(page):
    stored_size = "localStorage.getItem(localStorage.key(0)).length"
    page.press("→", "v")
    step_size = page.evaluate(stored_size)
    page.hold_key("e", 10)
    assert page.evaluate("selection.single.duration_sec") == pytest.approx(0.9, abs=1e-3)
    assert page.evaluate(stored_size) < 2 * step_size
    page.press("Ctrl+z")
    assert page.evaluate("[selection.single.duration_sec < 0.41, selection.single.velocity]") == [
        True,
        84,
    ]
    page.click("#help summary")
    page.click_command("revert")
    assert page.evaluate(stored_size) < 30
    page.press("Ctrl+z")
    assert page.reload().get_text("#save-status").startswith("1 edit")


def test_history_of_format_1_opens(page):
    history = '{"changes":[[[0,null]],[[1,null]]],"position":1,"isSaved":true}'
    page.evaluate(f"localStorage.setItem(`pianotrans-edits-1:${{data.id}}`, '{history}')")
    assert page.reload().evaluate(NOTE_COUNT) == len(NOTES) - 1
    page.press("Ctrl+y")
    assert page.evaluate(NOTE_COUNT) == len(NOTES) - 2


def test_damaged_storage_is_reported(page):
    page.press("→", "Delete")
    page.evaluate("localStorage.setItem(localStorage.key(0), '{\"changes\": [')")
    assert "damaged" in page.reload().get_text("#warning")
    assert page.evaluate(NOTE_COUNT) == len(NOTES)
