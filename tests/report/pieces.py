"""Results with constructed notes, so that no test depends on what the network hears."""

from dataclasses import replace

import numpy as np

import pianotrans
from pianotrans.music.notes import make_notes, make_pedal
from tests.synthesis import (
    RATE,
    make_musicxml,
    make_random_bars,
    simulate_performance,
    synthesize_notes,
)

TITLE = "Dvořák 月光"
PEDAL = make_pedal([7.1], [8.4])
# Rows of (onset, release, pitch, velocity, confidence), in A flat major.
_ROWS = [
    *(
        (1 + index / 2, 1.4 + index / 2, pitch, 80, 1)
        for index, pitch in enumerate([68, 70, 72, 73])
    ),
    *((3, 3.9, pitch, 70, 1) for pitch in (51, 60, 61, 63)),  # A close chord.
    (4, 6.9, 56, 90, 1),
    (4, 6.9, 63, 70, 1),
    (4.01, 4.4, 75, 10, 0.6),  # On an overtone of pitch 56.
    (7, 7.4, 65, 70, 0.7),
    (7.5, 7.9, 67, 70, 1),
    (8, 8.2, 65, 70, 0.8),
    (9, 9.9, 44, 70, 1),
    (9, 9.9, 68, 70, 1),
]
_OFFSETS = [1e-4 / 3, 1e-4 / 7, 0, 0, 0]  # Times with many digits expose any rounding.
NOTES = make_notes(*np.add(_ROWS, _OFFSETS).T, pedal=PEDAL)
REJECTED_ONSET_SEC, REJECTED_PITCH = 8.5, 70
WRONG_INDEX, MISSED_INDEX, EXTRA_SEC = 30, 130, 100.3


def make_transcription():
    """Return NOTES with their recording, in which one more note is the only rejected candidate."""
    rejected = make_notes([REJECTED_ONSET_SEC], [REJECTED_ONSET_SEC + 0.4], [REJECTED_PITCH], 70)
    samples = synthesize_notes(np.r_[NOTES, rejected])
    result = pianotrans.transcribe(samples, RATE, decoder="threshold")
    source = result.source_recording
    peaks = source.analysis.candidates.peaks
    is_rejected = (peaks["key"] == REJECTED_PITCH - 21) & (
        np.abs(peaks["frame"] / 50 - REJECTED_ONSET_SEC) < 0.05
    )
    peaks["confidence"][is_rejected] = 0.2
    source = replace(source, analysis=replace(source.analysis, is_accepted=~is_rejected))
    result = replace(result, notes=NOTES, pedal=PEDAL, title=TITLE, source_recording=source)
    return result.mark_unedited("")


def make_lesson(directory):
    """Return an alignment of 136 s, in which bars 1 to 8 repeat, with one mistake of each type."""
    bars = make_random_bars(60)
    repeat = '<barline location="right"><repeat direction="backward"/></barline>'
    score_path = directory / "score.musicxml"
    score_path.write_text(make_musicxml([*bars[:7], [*bars[7], repeat], *bars[8:]]))
    performance, _ = simulate_performance([*bars[:8], *bars])
    notes = performance.notes
    notes["pitch"][WRONG_INDEX] += 1
    extra = make_notes([EXTRA_SEC], [EXTRA_SEC + 0.2], [90])
    notes = np.sort(np.r_[np.delete(notes, MISSED_INDEX), extra], order="onset_sec")
    return pianotrans.align(replace(performance, notes=notes), score_path)
