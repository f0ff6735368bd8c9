"""Scores and practice takes for the alignment tests."""

from itertools import zip_longest
from pathlib import Path

import numpy as np

import pianotrans
from pianotrans.music.notes import make_notes
from pianotrans.music.spelling import spell_pitch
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


def make_line(rhythms, lowest_pitch=60, seed=0):
    """Return bars of (pitch, quarters) on ten white keys, one bar for each list of lengths."""
    keys = [x for x in range(lowest_pitch, lowest_pitch + 17) if not spell_pitch(x).alter]
    steps = np.random.default_rng(seed).integers(1, len(keys), sum(map(len, rhythms)))
    pitches = iter(np.take(keys, np.cumsum(steps), mode="wrap").tolist())
    return [[(next(pitches), length) for length in rhythm] for rhythm in rhythms]


def write_parts(parts, prefixes=None, program=1):
    """Write score.musicxml in 4/4. `parts` maps each name to the lines of its staves.

    `prefixes` maps a bar number to XML for the start of that measure in each part.
    """
    listing = body = ""
    for index, (name, lines) in enumerate(parts.items()):
        midi = f"<midi-instrument><midi-program>{program}</midi-program></midi-instrument>"
        listing += f'<score-part id="P{index}"><part-name>{name}</part-name>{midi}</score-part>'
        body += f'<part id="P{index}">'
        for number, bars in enumerate(zip_longest(*lines), 1):
            time = "<time><beats>4</beats><beat-type>4</beat-type></time>"
            header = f"<attributes><divisions>4</divisions>{time}</attributes>" * (number == 1)
            staves = (
                "".join(_format_note(*note, staff) for note in bar)
                for staff, bar in enumerate(bars, 1)
            )
            content = "<backup><duration>16</duration></backup>".join(staves)
            prefix = (prefixes or {}).get(number, "")
            body += f'<measure number="{number}">{header}{prefix}{content}</measure>'
        body += "</part>"
    text = f"<score-partwise><part-list>{listing}</part-list>{body}</score-partwise>"
    Path("score.musicxml").write_text(text)
    return "score.musicxml"


def _format_note(pitch, quarters, staff):
    step, alter, octave = spell_pitch(pitch)
    return (
        f"<note><pitch><step>{step}</step><alter>{alter}</alter><octave>{octave}</octave></pitch>"
        f"<duration>{4 * quarters:g}</duration><voice>{staff}</voice><staff>{staff}</staff></note>"
    )


def play_lines(*lines, tempo_curve=lambda quarters: np.full_like(quarters, 0.6), jitter_sec=0.01):
    """Play the lines together and legato from 1 s. `tempo_curve` gives seconds per quarter."""
    rng, grid, rows = np.random.default_rng(0), np.arange(0, 400, 0.25), []
    times_sec = 1 + np.r_[0, np.cumsum(tempo_curve(grid[:-1]) / 4)]
    for line in lines:
        pitches, lengths = np.array([note for bar in line for note in bar]).T
        edges_sec = np.interp(np.r_[0, np.cumsum(lengths)], grid, times_sec)
        onsets_sec = edges_sec[:-1] + rng.normal(0, jitter_sec, len(pitches))
        rows.append([onsets_sec, edges_sec[1:] - 0.03, pitches])
    return pianotrans.Performance(make_notes(*np.concatenate(rows, axis=1)), title="take")


def shift_line(line, semitones):
    return [[(pitch + semitones, length) for pitch, length in bar] for bar in line]


RIGHT_LINE = make_line([[1, 1, 1, 1]] * 12)
LEFT_LINE = make_line([[2, 2]] * 12, lowest_pitch=36, seed=1)
PIANO = {"Piano": [RIGHT_LINE, LEFT_LINE]}
