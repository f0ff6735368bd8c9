"""Edits survive a reload, stay with their transcription, and are never lost without a warning."""

from contextlib import contextmanager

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
    assert page.get_text("#save-status") == "2 edits, kept in this browser, not yet in a file"
    assert not page.evaluate(IS_UNLOAD_BLOCKED)
    assert page.open(report_paths["lesson"]).get_text("#save-status") == "No edits"
    page.open(report_paths["transcription"]).press("Ctrl+z")
    assert page.save_json().notes.tolist() == NOTES[1:].tolist()
    assert page.get_text("#save-status") == "1 edit, saved to a file"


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
    assert not page.evaluate(IS_UNLOAD_BLOCKED)
    assert page.reload().save_json().notes.tolist() == NOTES[:-1].tolist()


def test_damaged_storage_is_reported(page):
    page.press("→", "Delete")
    page.evaluate("localStorage.setItem(localStorage.key(0), '{\"changes\": [')")
    assert "damaged" in page.reload().get_text("#warning")
    assert page.evaluate(NOTE_COUNT) == len(NOTES)
