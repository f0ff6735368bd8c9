"""Match files, version 1.0.0: a score and a performance, note by note."""

import re
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.midi.ticks import MIDI_TICKS_PER_QUARTER, quantize_grid
from pianotrans.music.controls import SOFT, SUSTAIN, merge_channels, reconcile_controls
from pianotrans.music.notes import fill_unknown_velocities
from pianotrans.music.score import Score
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import MAX_FIFTHS, Key, SpelledPitch
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.music.tempo_map import MetricGrid

_ACCIDENTALS = {-2: "bb", -1: "b", 0: "n", 1: "#", 2: "x"}
_PEDAL_TERMS = {SUSTAIN: "sustain", SOFT: "soft"}  # The format has no term for sostenuto.


def encode_match(
    score: Score, performance: NoteSequence, bars: NDArray, score_notes: NDArray, matches: NDArray
) -> bytes:
    """Encode an alignment, with the score's repeats unfolded as they were performed.

    Args:
        bars: The unfolded bars, with `start` and `end` on the unfolded timeline.
        score_notes: The unfolded score notes, with unique ids.
        matches: For each score note, an index into the performance's notes, or -1.
    """
    performance.validate()
    grid, notes = quantize_grid(MetricGrid.from_bpm(DEFAULT_BPM)), performance.notes
    beats = (bars["end"] - bars["start"]) * bars["unit"] / 4
    has_upbeat = bool(beats[0] < bars["count"][0])
    continues_bar = np.isclose(
        bars["offset"][1:], (bars["offset"] + bars["end"] - bars["start"])[:-1]
    )
    bar_numbers = np.cumsum(np.r_[not has_upbeat, ~continues_bar])
    bar_line_beats = np.r_[0, np.cumsum(beats)] - has_upbeat * beats[0]
    quarters = np.r_[bars["start"], bars["end"][-1]]

    def format_position(bar: int, quarter: float) -> str:
        unit = int(bars["unit"][bar])
        quarters_in_bar = quarter - bars["start"][bar] + bars["offset"][bar]
        beat, remainder = divmod(_to_fraction(quarters_in_bar * unit / 4), 1)
        return f"{bar_numbers[bar]}:{beat + 1},{remainder / unit}"

    def format_property(name: str, value: str, bar: int) -> str:
        position = format_position(bar, quarters[bar])
        return f"scoreprop({name},{value},{position},{bar_line_beats[bar]:.4f})"

    info = {
        "matchFileVersion": "1.0.0",
        "piece": _sanitize_text(score.title),
        "scoreFileName": _sanitize_text(score.title),
        "midiFileName": _sanitize_text(performance.title),
        "midiClockUnits": MIDI_TICKS_PER_QUARTER,
        "midiClockRate": grid.tempos[0],
    }
    lines = [f"info({name},{value})" for name, value in info.items()]
    key = Key(int(np.clip(score.fifths, -MAX_FIFTHS, MAX_FIFTHS)), score.is_minor)
    lines.append(format_property("keySignature", key.tonic_name + "m" * key.is_minor, 0))
    time_signatures = [f"{count}/{unit}" for count, unit in bars[["count", "unit"]].tolist()]
    lines += [
        format_property("timeSignature", signature, bar)
        for bar, signature in enumerate(time_signatures)
        if not bar or signature != time_signatures[bar - 1]
    ]

    onset_ticks, release_ticks = (
        grid.seconds_to_ticks(notes["onset_sec"] + delay) for delay in (0, notes["duration_sec"])
    )
    velocity = fill_unknown_velocities(notes)
    columns = np.column_stack(
        [notes["pitch"], onset_ticks, np.maximum(release_ticks, onset_ticks + 1), velocity]
    ).tolist()
    performed_terms = [f"note(n{i},{','.join(map(str, row))},0,0)" for i, row in enumerate(columns)]
    bar_indices = np.searchsorted(quarters[1:-1], score_notes["onset"] + 1e-6)
    starts, ends = (
        np.interp(score_notes["onset"] + x, quarters, bar_line_beats)
        for x in (0, score_notes["duration"])
    )
    for row, bar, start, end, match in zip(
        score_notes.tolist(), bar_indices, starts, ends, matches, strict=True
    ):
        name, onset, duration, pitch, grace, staff, voice, step, alter, *_ = row
        octave = SpelledPitch.from_step(pitch, step, alter).octave
        spelling = f"[{step},{_ACCIDENTALS.get(alter, 'n')}],{octave}"
        time = f"{format_position(bar, onset)},{_to_fraction(duration) / 4},{start:.4f},{end:.4f}"
        attributes = f"v{voice},staff{staff}" + ",grace" * bool(grace)
        score_term = f"snote({_sanitize_text(name)},{spelling},{time},[{attributes}])"
        lines.append(f"{score_term}-{performed_terms[match] if match >= 0 else 'deletion'}")
    lines += [
        f"insertion-{performed_terms[i]}" for i in np.setdiff1d(np.arange(len(notes)), matches)
    ]
    controls = reconcile_controls(performance.controls, performance.pedal)
    for controller, term in _PEDAL_TERMS.items():
        times_sec, values = merge_channels(controls, controller).T
        events = zip(grid.seconds_to_ticks(times_sec), values, strict=True)
        lines += [f"{term}({tick},{value:.0f})" for tick, value in events]
    return "".join(f"{line}.\n" for line in lines).encode()


def _to_fraction(value: float) -> Fraction:
    return Fraction(float(value)).limit_denominator(960)


def _sanitize_text(text: str) -> str:
    """Replace special characters, since the format has no quoting."""
    return re.sub(r"[^\w.-]", "_", text) or "_"
