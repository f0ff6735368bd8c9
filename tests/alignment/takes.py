"""Scores and practice takes for the alignment tests."""

from pathlib import Path

import numpy as np

import pianotrans
from pianotrans.music.notes import make_notes
from tests.synthesis import make_musicxml

BEAT_SEC = 0.5


def make_score(bars):
    """Return a Score in which pitches below middle C are on staff 2."""
    Path("score.musicxml").write_text(make_musicxml(bars))
    score = pianotrans.load_score("score.musicxml")
    score.notes["staff"] = 1 + (score.notes["pitch"] < 60)
    return score


def make_take(*sections, pause_sec=2.5):
    """Play each list of chords at 120 beats a minute from 1 s, with a pause between the lists."""
    rows, time_sec = [], 1.0
    for chords in sections:
        for chord in chords:
            rows += [(time_sec, time_sec + 0.8 * BEAT_SEC, pitch) for pitch in chord]
            time_sec += BEAT_SEC
        time_sec += pause_sec
    return pianotrans.Performance(make_notes(*np.array(rows).T), title="take")


def get_chords(bars, first_bar, last_bar):
    """Return the chords of the 1-based, inclusive range of bars."""
    return [
        item for bar in bars[first_bar - 1 : last_bar] for item in bar if isinstance(item, list)
    ]
