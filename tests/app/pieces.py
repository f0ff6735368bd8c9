"""Small inputs with constructed notes, so that no test depends on what the network hears."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree

import pianotrans
from pianotrans.music.notes import make_notes
from tests.synthesis import make_musicxml, make_random_bars, simulate_performance

BEAT_SEC, BAR_COUNT = 0.5, 8
_MELODY = [72, 74, 76, 77, 76, 74, 76, 77, 79, 81, 79, 77] * 2
# A waltz with one bass note in each bar. Note 4 * N + 1 is the melody on the downbeat of bar N + 1.
_ROWS = [(1 + BEAT_SEC * beat, 0.45, pitch) for beat, pitch in enumerate(_MELODY)]
_ROWS += [(1 + 3 * BEAT_SEC * bar, 1.45, (48, 43)[bar % 2]) for bar in range(BAR_COUNT)]
WALTZ = make_notes(*zip(*((x, x + length, pitch) for x, length, pitch in _ROWS), strict=True))
WALTZ["confidence"][6] = 0.6
LESSON_BARS = make_random_bars(8, seed=3)
_STEP_PITCHES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))


def write_waltz(name="waltz.json"):
    pianotrans.Performance(WALTZ, title="waltz").save(name)
    return Path(name).resolve()


def write_lesson():
    """Return a score whose bars 1 to 4 repeat, and two takes.

    The first has wrong notes in bar 6, and twice in the second pass of bar 2. The second has one
    of the latter.
    """
    repeat = '<barline location="right"><repeat direction="backward"/></barline>'
    bars = LESSON_BARS
    Path("etude.musicxml").write_text(make_musicxml([*bars[:3], [*bars[3], repeat], *bars[4:]]))
    performance, beats_sec = simulate_performance([*bars[:4], *bars], rubato=0)
    for name, wrong_beats in {"week 9.mid": [21, 23, 37], "week 10.mid": [21]}.items():
        notes = performance.notes.copy()
        for beat in wrong_beats:
            notes["pitch"][np.abs(notes["onset_sec"] - beats_sec[beat]).argmin()] += 1
        replace(performance, notes=notes).save(name)
    return [Path(name).resolve() for name in ("etude.musicxml", "week 10.mid", "week 9.mid")]


def read_written_notes(content):
    """Return the time signatures of MusicXML, and (bar, pitch, staff) of each struck note."""
    root = etree.fromstring(content)
    signatures = [f"{x.findtext('beats')}/{x.findtext('beat-type')}" for x in root.iter("time")]
    notes = [
        (
            int(note.getparent().get("number")),
            12 * (int(note.findtext("pitch/octave")) + 1)
            + _STEP_PITCHES[note.findtext("pitch/step")]
            + int(note.findtext("pitch/alter", "0")),
            int(note.findtext("staff", "1")),
        )
        for note in root.xpath("//note[pitch and not(tie[@type='stop'])]")
    ]
    return signatures, sorted(notes)


def list_waltz_notes():
    """Return the notes of `read_written_notes` for the unedited waltz."""
    bars = 1 + (WALTZ["onset_sec"] - 1) // (3 * BEAT_SEC)
    return [(int(x), y, 1 + (y < 60)) for x, y in zip(bars, WALTZ["pitch"].tolist(), strict=True)]
