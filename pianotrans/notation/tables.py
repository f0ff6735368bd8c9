"""The public tables of an engraved performance, and its grid for MIDI files."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes
from pianotrans.music.spelling import SpelledPitch
from pianotrans.music.tables import make_table
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.notation.engraving.engraver import Engraving
from pianotrans.notation.engraving.score import Measure
from pianotrans.notation.meter import TICKS_PER_QUARTER
from pianotrans.notation.rhythm.estimation import BEAT_DTYPE, Rhythm


def make_beat_table(rhythm: Rhythm | None) -> NDArray[np.void]:
    beats = rhythm.beats if rhythm else np.zeros(0, BEAT_DTYPE)
    return make_table({name: beats[name] for name in ("bar", "beat", "time_sec")})


def make_note_table(notes: Notes, engraving: Engraving, transpose: int = 0) -> NDArray[np.void]:
    """One row for each of `notes`. An ornament has the position of its main note."""
    written = engraving.notes
    onset, end = (
        written["onset_tick"] * 1.0,
        (written["onset_tick"] + written["duration_ticks"]) * 1.0,
    )
    for tuplet in engraving.tuplets:  # Their ticks are rounded.
        edges = tuplet.list_edges()
        for ticks in (onset, end):
            rows = (written["staff"] == tuplet.staff) & (ticks > edges[0]) & (ticks < edges[-1])
            ticks[rows] = np.interp(ticks[rows], edges.round(), edges)
    spellings = written[["pitch", "tonal_pitch_class"]].tolist()
    return make_table(
        {
            "onset_sec": notes["onset_sec"],
            "pitch": notes["pitch"] + int(transpose),
            **_locate_ticks(onset, engraving.measures),
            "written_value": (end - onset) / TICKS_PER_QUARTER,
            "staff": np.minimum(written["staff"] + 1, len(engraving.measures[0].voices)),
            "voice": written["voice"] + 1,
            "name": np.array([SpelledPitch.from_fifths(*pair).name for pair in spellings], "U4"),
            "ornament": written["ornament"],
        }
    )


def make_chord_table(notes: Notes, engraving: Engraving, grid: MetricGrid) -> NDArray[np.void]:
    """One row for each chord symbol. A chord lasts until the next, and the last as its notes do."""
    symbols, origin = engraving.chord_symbols, engraving.measures[0].downbeat_tick
    ticks = np.array(list(symbols), int)
    start_sec = np.maximum(grid.tempo_map.to_seconds((ticks - origin) / TICKS_PER_QUARTER), 0)
    last_sec = np.r_[notes["onset_sec"] + notes["sounding_sec"], start_sec + 0.01].max(initial=0)
    return make_table(
        {
            "start_sec": start_sec,
            "end_sec": np.r_[start_sec, last_sec][1:],
            **_locate_ticks(ticks, engraving.measures),
            "symbol": np.array([symbol.text for symbol in symbols.values()], "U12"),
            "label": np.array([symbol.label for symbol in symbols.values()], "U12"),
        }
    )


def _locate_ticks(ticks: NDArray, measures: list[Measure]) -> dict[str, NDArray]:
    """The columns bar and beat."""
    bars = np.array([(m.number, m.downbeat_tick, m.time_signature.beat_ticks) for m in measures])
    number, downbeat_tick, beat_ticks = bars[np.searchsorted(bars[:, 1], ticks, "right") - 1].T
    return {"bar": number, "beat": 1 + (ticks - downbeat_tick) / beat_ticks}


def make_metric_grid(measures: list[Measure], rhythm: Rhythm | None) -> MetricGrid:
    """The signatures, and a tempo for each beat. Quarter 0 is the first measure's downbeat."""
    origin = measures[0].downbeat_tick
    tempo_map = TempoMap.from_bpm(DEFAULT_BPM)
    if rhythm:
        ticks = rhythm.tempo_map.quarters * TICKS_PER_QUARTER
        if not rhythm.is_from_grid:
            ends = rhythm.onset_tick.min(), rhythm.onset_tick.max() + TICKS_PER_QUARTER
            ticks = np.union1d(rhythm.beats["tick"], ends)
        tempo_map = TempoMap((ticks - origin) / TICKS_PER_QUARTER, rhythm.convert_to_seconds(ticks))

    def list_changes(attribute: str) -> list[tuple]:
        runs = groupby(measures, lambda measure: getattr(measure, attribute))
        return [((next(run).downbeat_tick - origin) / TICKS_PER_QUARTER, x) for x, run in runs]

    signatures = [(q, x.numerator, x.denominator) for q, x in list_changes("time_signature")]
    return MetricGrid(tempo_map, signatures, list_changes("key"))
