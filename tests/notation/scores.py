"""Scores with known onsets for the engraving tests, and a structural check of MusicXML."""

from collections import Counter
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np

from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.notation.engraving.engraver import engrave
from pianotrans.notation.engraving.options import EngravingOptions
from pianotrans.notation.printing.musicxml import encode_musicxml
from pianotrans.notation.rhythm.estimation import estimate_rhythm

TYPE_NAMES = "breve whole half quarter eighth 16th 32nd 64th 128th".split()


def make_line(pitches, quarters, start=0):
    """Rows of (onset, duration, pitch) for successive notes or chords of equal length."""
    return [
        (start + index * quarters, quarters, int(pitch))
        for index, chord in enumerate(pitches)
        for pitch in np.atleast_1d(chord)
    ]


def make_exact_rhythm(rows, meter=(4, 4), bpm=100, velocity=64):
    """The notes of (onset, duration, pitch) rows in quarter notes, and their rhythm."""
    onset, duration, pitch = np.array(rows, float).T
    notes = make_notes(onset * 60 / bpm, (onset + duration) * 60 / bpm, pitch, velocity)
    grid = MetricGrid(TempoMap.from_bpm(bpm), [(0, *meter)])
    rhythm = estimate_rhythm(notes, make_pedal(), grid=grid)
    assert rhythm.is_from_grid
    return notes, rhythm


def engrave_rows(rows, meter=(4, 4), velocity=64, pedal=None, **options):
    notes, rhythm = make_exact_rhythm(rows, meter, velocity=velocity)
    return engrave(
        notes, make_pedal() if pedal is None else pedal, rhythm, EngravingOptions(**options)
    )


def parse_engraving(engraving):
    content = encode_musicxml(engraving.measures)
    check_musicxml_structure(content)
    return ElementTree.fromstring(content)


def check_musicxml_structure(content):
    """Every voice fills its bar, values match durations, and every span that starts also stops."""
    root = ElementTree.fromstring(content)
    divisions, open_spans = int(root.findtext(".//divisions")), Counter()
    for measure in root.iter("measure"):
        if (time := measure.find("attributes/time")) is not None:
            bar = 4 * divisions * Fraction(int(time[0].text), int(time[1].text))
        totals = Counter()
        for note in measure.iter("note"):
            duration, voice = int(note.findtext("duration", 0)), note.findtext("voice")
            totals[voice] += duration if note.find("chord") is None else 0
            if duration and (name := note.findtext("type")):
                value = Fraction(8 * divisions, 2 ** TYPE_NAMES.index(name))
                value *= Fraction(3, 2) ** len(note.findall("dot"))
                if (ratio := note.find("time-modification")) is not None:
                    value *= Fraction(int(ratio[1].text), int(ratio[0].text))
                assert duration == value
            pitch = tuple(element.text for element in note.findall("pitch/*"))
            spans = [((voice, pitch), tie.get("type")) for tie in note.findall("tie")]
            spans += [(voice, tuplet.get("type")) for tuplet in note.iter("tuplet")]
            is_grace = not duration  # Grace notes have their own beams inside another beam.
            spans += [((voice, is_grace, x.get("number")), x.text) for x in note.iter("beam")]
            for key, action in spans:
                open_spans[key] += {"start": 1, "begin": 1, "stop": -1, "end": -1}.get(action, 0)
                assert open_spans[key] in (0, 1)
        assert {"1", "2"} & set(totals)
        assert bool({"5", "6"} & set(totals)) == (root.findtext(".//staves") == "2")
        (total,) = set(totals.values())
        assert total < bar if measure.get("implicit") else total == bar
    assert not any(open_spans.values())
    ids = [note.get("id") for note in root.iterfind(".//note[pitch]")]
    assert len(set(ids)) == len(ids)
    for tag in ("pedal", "octave-shift"):
        is_stop = [element.get("type") == "stop" for element in root.iter(tag)]
        assert 2 * sum(is_stop) == len(is_stop)
