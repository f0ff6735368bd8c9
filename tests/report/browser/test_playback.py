"""Playback, as recorded from the sound server."""

from itertools import groupby

import numpy as np
import pytest

from benchmarks.browser_drivers import MONITOR_RATE, record_sound, wait_until

WINDOW_SIZE = MONITOR_RATE // 10


def list_pitch_runs(samples):
    """Return (pitch, seconds) for each run of two or more windows with one strongest frequency."""
    windows = samples[: len(samples) // WINDOW_SIZE * WINDOW_SIZE].reshape(-1, WINDOW_SIZE)
    spectra = np.abs(np.fft.rfft(windows * np.hanning(WINDOW_SIZE), MONITOR_RATE))
    hz = spectra[spectra.max(axis=1) > 1, 1:].argmax(axis=1) + 1
    pitches = np.round(69 + 12 * np.log2(hz / 440)).astype(int).tolist()
    runs = [(pitch, len(list(run)) / 10) for pitch, run in groupby(pitches)]
    return [run for run in runs if run[1] > 0.1]


def list_pitch_classes(samples):
    return [key for key, _ in groupby(pitch % 12 for pitch, _ in list_pitch_runs(samples))]


@pytest.mark.parametrize("source", ["recording", "transcription"])
def test_slowed_loop_stays_within_its_ends_at_the_same_pitch(page, sound_environment, source):
    page.drag(page.locate(1.6, "ruler"), page.locate(2.25, "ruler"))
    page.click(f"[value={source}]")
    page.driver.find_element("css selector", "#speed [value='0.5']").click()
    assert page.evaluate("[player.loop.startSec, player.loop.endSec, player.rate]") == (
        pytest.approx([1.6, 2.25, 0.5], abs=0.02)
    )
    with record_sound(sound_environment) as read_samples:
        page.click("#play")
        wait_until(lambda: len(list_pitch_classes(read_samples())) >= 3)
        page.click("#play")
        samples = read_samples()
    assert list_pitch_classes(samples)[:3] == [10, 0, 10]  # Not A flat before, or D flat after.
    assert sum(seconds for pitch, seconds in list_pitch_runs(samples) if pitch % 12 == 0) >= 0.39
    assert 1.59 <= page.evaluate("player.timeSec") <= 2.26


def test_both_sources_sound_and_the_view_follows(page, sound_environment):
    page.click(page.locate(4.5, 56))
    page.press("↑", "Escape")  # The recording has A flat, and the transcription A.
    page.click("[value=both]")
    page.press("+", "+", "+", "+")
    start_sec = page.evaluate("viewport.startSec")

    def has_both_pitches():
        samples = read_samples()[-MONITOR_RATE // 2 :]
        spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), MONITOR_RATE))
        return min(spectrum[206:210].max(), spectrum[218:222].max()) > 5

    with record_sound(sound_environment) as read_samples:
        page.press("Space")
        wait_until(has_both_pitches)
    page.wait_for(f"viewport.startSec > {start_sec} && viewport.containsTime(player.timeSec)")


def test_seek_into_a_held_chord_sounds(page, sound_environment):
    page.evaluate("delete AudioContext.prototype.outputLatency")  # As in Safari before 18.4.
    page.click("[value=transcription]")
    page.drag(page.locate(6, "ruler"), page.locate(6.6, "ruler"))  # It holds no onset.
    with record_sound(sound_environment) as read_samples:
        page.press("Space")
        assert wait_until(lambda: list_pitch_classes(read_samples()))[0] in (56 % 12, 63 % 12)


def test_source_after_back_is_what_the_control_shows(page):
    page.click("[value=transcription]")
    page.driver.get("about:blank")
    page.driver.back()
    page.attach().click("#play")
    page.wait_for("player.timeSec > 0.1")
    state = "[$('[name=source]:checked').value, player.source, $('#recording').paused]"
    assert page.evaluate(state) == ["transcription", "transcription", True]


def test_space_plays_after_a_click_on_zoom_and_external_pause_is_followed(page):
    page.click_command("zoom")
    span_sec = page.evaluate("viewport.spanSec")
    page.press("Space")
    page.wait_for("player.timeSec > 0.1")
    assert page.evaluate("viewport.spanSec") == span_sec
    for source in ("recording", "transcription"):
        page.click(f"[value={source}]")
        page.wait_for("$('#play').innerText == 'Pause' && !player.mediaElement.paused")
        page.evaluate("player.mediaElement.pause()")  # WebDriver cannot press a media key.
        page.wait_for("$('#play').innerText == 'Play'")
        assert page.evaluate("player.timeSec") == page.evaluate("player.timeSec")
        page.evaluate("void player.mediaElement.play()")
        page.wait_for("player.isPlaying")


def test_loop_by_bars_takes_the_pass_at_the_playhead(lesson_page, lesson):
    page, starts_sec = lesson_page, lesson.bars["start_sec"]
    page.press(*[">"] * 10)
    page.tab_to("#loop-first")
    page.press("3", "Tab", "4", "Enter")
    loop = page.evaluate("player.isLooping && [player.loop.startSec, player.loop.endSec]")
    assert loop == pytest.approx(starts_sec[[10, 12]] - 0.06)
    page.press("Tab", "↑")
    assert page.evaluate("player.loop.startSec") == pytest.approx(starts_sec[2] - 0.06)
    page.press("l", "Home", "[")  # The end of a loop that is off is not used again.
    assert page.evaluate("player.loop.endSec == data.endSec")
    page.press("l")
    page.click("#loop-first")
    page.press("9")
    page.click_command("loop")
    assert page.evaluate("player.activeLoop.startSec") == pytest.approx(starts_sec[16] - 0.06)


def test_missed_note_is_heard_and_looped_and_listening_skips_no_entry(lesson_page, lesson):
    page, missed_sec = lesson_page, lesson.mistakes["time_sec"][1]
    page.press("m", "m")
    page.click_command("hear")
    assert page.evaluate("player.range.endSec") == pytest.approx(missed_sec + 1)
    page.press("Space", "l")
    assert page.evaluate(f"player.isLooping && player.isInRange({missed_sec})")
    page.press("l", "Home", "d", "m", "Space")
    page.evaluate("void Object.defineProperty(player, 'timeSec', {value: 130, configurable: true})")
    page.press("m")
    assert page.get_text("#mistake-count") == "Mistake 2 of 3"


def test_late_frame_keeps_text_typed_in_the_next_field(lesson_page):
    page = lesson_page
    page.tab_to("#loop-first")
    with page.defer_frames():
        page.press("3", "Tab", "4")
    assert page.evaluate("$('#loop-last').value") == "4"
