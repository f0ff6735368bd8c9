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
from pianotrans.notation.rhythm.estimation import BEAT_DTYPE, NoteRole, Rhythm

_ORNAMENT_NAMES = {NoteRole.GRACE: "grace", NoteRole.TRILL_MAIN: "trill", NoteRole.TRILL: "trill"}


def make_beat_table(rhythm: Rhythm | None) -> NDArray[np.void]:
    beats = rhythm.beats if rhythm else np.zeros(0, BEAT_DTYPE)
    return make_table({name: beats[name] for name in ("bar", "beat", "time_sec")})


def make_note_table(notes: Notes, engraving: Engraving, rhythm: Rhythm | None) -> NDArray[np.void]:
    """One row for each of `notes`. An ornament has the position of its main note."""
    written = engraving.notes
    bars = [(m.number, m.downbeat_tick, m.time_signature.beat_ticks) for m in engraving.measures]
    index = np.searchsorted([tick for _, tick, _ in bars], written["onset_tick"], "right") - 1
    number, downbeat_tick, beat_ticks = np.array(bars)[index].T
    spellings = written[["pitch", "tonal_pitch_class"]].tolist()
    roles = rhythm.role.tolist() if rhythm else []
    return make_table(
        {
            "onset_sec": notes["onset_sec"],
            "pitch": notes["pitch"],
            "bar": number,
            "beat": 1 + (written["onset_tick"] - downbeat_tick) / beat_ticks,
            "written_value": written["duration_ticks"] / TICKS_PER_QUARTER,
            "staff": written["staff"] + 1,
            "voice": written["voice"] + 1,
            "name": np.array([SpelledPitch.from_fifths(*pair).name for pair in spellings], "U4"),
            "ornament": np.array([_ORNAMENT_NAMES.get(role, "") for role in roles], "U5"),
        }
    )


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
