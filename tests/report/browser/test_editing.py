"""Each test edits by one kind of input, and loads the saved file in Python."""

from dataclasses import replace
from pathlib import Path

import mido
import numpy as np
import pytest

import pianotrans
from pianotrans.datasets.recordings import DatasetItem
from pianotrans.music.controls import SOFT, make_controls
from pianotrans.music.notes import make_notes
from tests.report.pieces import NOTES, PEDAL, REJECTED_ONSET_SEC, REJECTED_PITCH, TITLE
from tests.synthesis import SAMPLES


def assert_edits(saved, removed_indices, expected_rows, tolerance_sec=0.02):
    """`expected_rows` are (onset, duration, pitch, velocity). All other notes must be exact."""
    untouched = np.delete(NOTES, removed_indices)
    is_untouched = np.isin(saved.notes, untouched)
    np.testing.assert_array_equal(saved.notes[is_untouched], untouched)
    rows = saved.notes[~is_untouched][["onset_sec", "duration_sec", "pitch", "velocity"]].tolist()
    np.testing.assert_allclose(rows, expected_rows, atol=tolerance_sec)


def assert_midi_equals_ours(page, performance):
    """Save MIDI, and compare its events with those that Python writes for `performance`."""
    page.press("Ctrl+s")
    path = page.receive_download(".mid")
    performance.save("ours.mid")
    actual, expected = (mido.MidiFile(x, charset="utf-8") for x in (path, "ours.mid"))
    for track in (*actual.tracks, *expected.tracks):  # The page does not sign edited notes.
        track[:] = [x for x in track if not getattr(x, "text", "").startswith("Saved by")]
    assert (actual.ticks_per_beat, actual.tracks) == (expected.ticks_per_beat, expected.tracks)
    return path


def test_edits_by_mouse(page):
    page.click(page.locate(1.2, 68))
    page.click_command("delete")
    page.drag(page.locate(1.7, 70), page.locate(1.7, 65))  # Only the pitch.
    page.drag(page.locate(2.39, 72), page.locate(2.89, 72))
    page.drag(page.locate(2.7, 73), page.locate(3.2, 73))
    page.click_command("velocity")
    page.click(page.locate(5.5, 72), count=2)
    page.click_command("rejected")
    page.click(page.locate(REJECTED_ONSET_SEC + 0.1, REJECTED_PITCH))
    assert page.get_text("#save-status").startswith("5 edits")  # Looking accepts nothing.
    page.click_command("confirm")
    rejected = page.evaluate("data.rejectedNotes")
    saved = page.save_json()
    accepted = [rejected[x][0] for x in ("onset_sec", "duration_sec", "pitch", "velocity")]
    expected = [(1.5, 0.4, 65, 80), (2, 0.9, 72, 80), (3, 0.4, 73, 84), (5.5, 0.25, 72, 64)]
    assert_edits(saved, [0, 1, 2, 3], [*expected, accepted])
    np.testing.assert_array_equal(saved.pedal, PEDAL)
    assert (saved.title, saved.get_recording_id()) == (TITLE, None)

    midi_path = assert_midi_equals_ours(page, saved)
    assert midi_path.name == f"{TITLE}.mid"
    assert pianotrans.evaluate(midi_path, saved).raw["onset"].f1 == 1
    assert len(pianotrans.notate(midi_path).notes) == len(saved.notes)
    truth = DatasetItem(Path("unused.wav"), (midi_path,)).load_truth()  # As `learn`.
    assert len(truth.notes) == len(saved.notes)


def test_key_after_escape_in_a_number_field_does_not_wait_for_a_frame(page):
    page.tab_to("#roll")
    page.press("→")
    page.tab_to("#velocity")
    with page.defer_frames():
        page.press("Escape")
        focused_id = page.driver.execute_script("return document.activeElement.id")
    assert focused_id == "roll"


def test_late_frame_keeps_text_typed_in_the_next_inspector_field(page):
    page.tab_to("#roll")
    page.press("→")
    page.tab_to("#velocity")
    with page.defer_frames():
        page.press(*"99", "Tab", "Tab", "Tab", *"0.7")
    assert page.evaluate("[$('#velocity').value, $('#start').value]") == ["99", "0.7"]


def test_edits_by_keyboard(page):
    page.tab_to("#roll")
    page.press("→", "Delete", "→", "↑", "Shift+↓", "→", "Shift+→", "e", "Shift+v")
    page.press("→", "Backspace", "Ctrl+z", "↓", "Ctrl+z", "Ctrl+Shift+z")
    page.press("→", "→", "↑")  # The key above is in the chord, so it is skipped.
    page.press("End", "r", "Escape", "←", "←", "←")
    page.wait_for("$('#explanation').innerText.startsWith('Rejected')")
    page.press("Enter")
    for field, text in (("velocity", "99"), ("length", "0.3")):
        page.tab_to(f"#{field}")
        page.press(*text, "Enter")
    page.press("v", "Ctrl+z", "Escape", "Home", ".", "n")  # Shortcuts work from a number field.
    page.tab_to("[data-command=saveJson]", "Shift+Tab")
    page.press("Space")
    saved = pianotrans.load(page.receive_download(".json"))
    accepted_sec = page.evaluate("data.rejectedNotes.onset_sec[0]")
    expected = [(0.5, 0.25, 70, 64), (1.5, 0.4, 59, 80), (2.01, 0.45, 72, 76), (2.5, 0.4, 72, 80)]
    expected += [(3, 0.9, 62, 70), (accepted_sec, 0.3, REJECTED_PITCH, 99)]
    assert_edits(saved, [0, 1, 2, 3, 5], expected, tolerance_sec=1e-4)


def test_pedal_edits_change_only_how_long_notes_sound(page):
    page.drag(page.locate(8.38, "pedal"), page.locate(8.78, "pedal"))
    page.click(page.locate(7.7, "pedal"))
    page.click_command("splitPress")
    page.click(page.locate(1.2, "pedal"), count=2)
    page.press("Escape", "Home", "p", "Shift+e")
    saved = page.save_json()
    expected_pedal = [(0, 0.95), (1.2, 2.2), (7.1, 7.7), (7.8, 8.8)]
    np.testing.assert_allclose(saved.pedal.tolist(), expected_pedal, atol=0.02)
    fields = ["onset_sec", "duration_sec", "pitch", "velocity", "confidence"]
    assert saved.notes[fields].tolist() == NOTES[fields].tolist()
    releases_sec = NOTES["onset_sec"] + NOTES["duration_sec"]
    expected = make_notes(NOTES["onset_sec"], releases_sec, NOTES["pitch"], pedal=saved.pedal)
    np.testing.assert_allclose(saved.notes["sounding_sec"], expected["sounding_sec"])
    assert_midi_equals_ours(page, saved)


def test_new_strike_ends_a_held_note_until_it_is_deleted(page):
    page.drag(page.locate(2.7, 73), page.locate(5.2, 56))
    assert_edits(page.save_json(), [3, 8], [(4, 1, 56, 90), (5, 0.4, 56, 80)])
    page.drag(page.locate(0.9, "ruler"), page.locate(2.3, "ruler"))
    page.press("Delete", "Ctrl+a", "Delete")
    np.testing.assert_array_equal(page.save_json().notes, NOTES[4:])


def test_edits_start_from_the_stored_notes_and_keep_a_group_rigid(page):
    page.click(page.locate(5, 63))
    page.press(*["↓"] * 7)  # Past the strike of its chord on key 56.
    page.drag(page.locate(3.5, 51), page.locate(4.7, 54))
    page.click(page.locate(5.5, 55))
    page.press("↓", "↓")  # Past the later strike on key 54, which cuts it short there.
    assert_edits(page.save_json(), [4, 9], [(4, 2.9, 53, 70), (4.2, 0.9, 54, 70)])

    page.click(page.locate(9.5, 44))
    page.press("Shift+↑", "Shift+↑")  # Key 68 is in its chord.
    assert "already struck" in page.get_text("#notice")
    page.press("0", "Ctrl+a")
    before = page.save_json().notes
    assert before["pitch"][-2:].tolist() == [56, 68]
    page.drag(page.locate(9.3, 56), page.locate(6, 56))
    after = page.save_json().notes
    np.testing.assert_allclose(after["onset_sec"], before["onset_sec"] - 1, atol=1e-4)


def test_typed_text_is_committed_before_any_other_action(page):
    def type_into(field, text):
        page.click(f"#{field}")
        page.press(*text)

    page.click(page.locate(1.2, 68))
    type_into("velocity", "11")
    page.press("d")  # It selects another note.
    page.click(page.locate(1.7, 70))
    type_into("velocity", "22")
    page.drag(page.locate(2.2, 72), page.locate(2.2, 74))
    type_into("velocity", "33")
    page.press("Ctrl+z")  # It undoes the velocity, not the drag.
    type_into("start", "0:05,5")
    page.press("Ctrl+s")
    saved = pianotrans.load(page.receive_download(".mid")).notes
    rows = saved[["pitch", "velocity"]].tolist()
    assert (rows[:3], rows[10]) == ([(68, 11), (70, 22), (73, 80)], (74, 80))
    assert saved["onset_sec"][10] == pytest.approx(5.5, abs=0.002)


def test_arrow_key_on_the_speed_changes_only_the_speed(page):
    page.click(page.locate(1.2, 68))
    page.driver.find_element("css selector", "#speed [value='0.5']").click()
    page.press("↓")
    assert page.evaluate("[player.rate, editor.sequence.edits.size]") == [0.45, 0]


@pytest.mark.parametrize(("command", "suffix"), [("saveMidi", ".mid"), ("saveJson", ".json")])
def test_saved_file_opens_with_its_edits(page, command, suffix):
    page.press("→", "Delete", "→", "↑", "→", "v", "End", ",", ",", "n", "p")
    page.click_command(command)
    path = page.receive_download(suffix).replace(f"first{suffix}").resolve()
    page.evaluate("localStorage.clear()")
    pianotrans.Performance(NOTES, title="other").save(other := Path(f"other{suffix}").resolve())
    page.reload().choose_files("#file-input", other)
    page.wait_for("$('#notice').innerText.includes('was not saved from this page')")
    page.choose_files("#file-input", path)
    page.wait_for("$('#notice').innerText.startsWith('Opened')")
    page.click_command(command)
    assert page.receive_download(suffix).read_bytes() == path.read_bytes()
    assert page.evaluate("editor.sequence.doubtfulNotes.length") == 3


def test_saved_midi_keeps_the_tempo_map(browser, transcription):
    performance = replace(transcription, source_recording=None)
    pianotrans.write_report(performance, "report.html", bpm="auto")
    performance.save("ours.mid", bpm="auto")
    browser.open(Path("report.html")).press("→", "v", "Ctrl+s")
    actual, expected = (mido.MidiFile(x) for x in (browser.receive_download(".mid"), "ours.mid"))
    expected_events = [x for x in expected.tracks[0] if x.type != "text"]
    next(x for x in expected_events if x.type == "note_on").velocity += 4
    assert sum(x.type == "set_tempo" for x in expected_events) > 4
    assert list(actual.tracks[0]) == expected_events


def test_unedited_files_keep_their_signature(page, transcription):
    page.press("→", "Delete")
    page.click("#help summary")
    page.click_command("revert")
    saved = page.save_json()
    np.testing.assert_array_equal(saved.notes, NOTES)
    assert saved.get_recording_id() == ""
    page.press("Ctrl+s")
    transcription.save("ours.mid")
    assert page.receive_download(".mid").read_bytes() == Path("ours.mid").read_bytes()


@pytest.mark.parametrize("keys", [["→", "Delete"], ["End", ",", ",", ",", "p", "Delete"]])
def test_midi_source_keeps_half_pedal_and_soft_pedal(browser, keys):
    source = pianotrans.load(SAMPLES / "five-pianists" / "pianist-1.mid").select(0, 8)
    controls = np.r_[make_controls([0], SOFT, 90), source.controls]
    pianotrans.write_report(replace(source, controls=controls), "report.html")
    browser.open(Path("report.html")).press(*keys)
    saved = browser.save_json()
    np.testing.assert_array_equal(saved.controls, controls)
    assert len(saved.notes) + len(saved.pedal) == len(source.notes) + len(source.pedal) - 1
    assert assert_midi_equals_ours(browser, saved).name == "pianist-1.corrected.mid"
