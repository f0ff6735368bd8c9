"""The mistakes of an aligned performance: in its notes and rhythm, and its stops and restarts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.displaced_hands import DisplacedPassage, find_displaced_passages
from pianotrans.alignment.early_releases import find_early_releases
from pianotrans.alignment.locations import locate_positions
from pianotrans.alignment.mistake_confidence import find_confident_mistakes
from pianotrans.alignment.mistake_text import describe_mistake
from pianotrans.alignment.note_alignment import NoteAlignment, transpose_notes
from pianotrans.alignment.pulse import Pulse
from pianotrans.alignment.rhythm_mistakes import RhythmMistake, find_rhythm_mistakes
from pianotrans.alignment.timing import Timing
from pianotrans.alignment.unfolding import POSITION_TOLERANCE, find_unison_notes
from pianotrans.alignment.unmatched_notes import find_nearest_score_notes
from pianotrans.music.notes import Notes
from pianotrans.music.spelling import SpelledPitch, name_piano_key
from pianotrans.music.tables import make_table


class Mistakes(NamedTuple):
    """The table of mistakes in order of time, and three more values for each of its rows.

    Attributes:
        score_indices: The note of the unfolded score at which the mistake is marked.
        note_indices: The performed note of a wrong or an extra note, or else -1.
        labels: A few words for the marked score.
        passages: The runs of wrong notes that a displaced hand explains.
    """

    table: NDArray[np.void]
    score_indices: NDArray
    note_indices: NDArray
    labels: list[str]
    passages: list[DisplacedPassage]

    def find_passage_rows(self, passage: DisplacedPassage) -> NDArray:
        is_wrong = self.table["mistake_type"] == "wrong"
        return np.flatnonzero(is_wrong & np.isin(self.score_indices, passage.score_indices))


def find_mistakes(
    alignment: NoteAlignment, notes: Notes, timing: Timing, pulse: Pulse, is_transcribed: bool
) -> Mistakes:
    """If `is_transcribed`, a mistake that the transcription may have caused is not confident."""
    notes, timeline = transpose_notes(notes, -alignment.transposition), alignment.timeline
    rhythm = find_rhythm_mistakes(alignment, pulse)
    if not is_transcribed:  # A transcribed release is too uncertain.
        rhythm += find_early_releases(alignment, notes, pulse)
    types, score_indices, note_indices, times_sec, durations_sec = _list_mistakes(
        alignment, notes, timing, rhythm
    )
    score_notes = timeline.notes[score_indices]
    has_score_pitch = np.isin(types, ("wrong", "missed"))
    performed_pitches = notes["pitch"][note_indices]
    written_names = [
        SpelledPitch.from_step(*spelling).name
        for spelling in score_notes[["pitch", "step", "alter"]].tolist()
    ]
    positions = alignment.score.notes["onset"][timeline.rows[score_indices]]
    performed_names = [
        name_piano_key(pitch, alignment.score.get_key(position))
        for pitch, position in zip(performed_pitches.tolist(), positions.tolist(), strict=True)
    ]
    locations = locate_positions(timeline.bars, score_notes["onset"])
    columns = {
        "mistake_type": types,
        **{name: locations[name] for name in ("bar", "pass", "beat")},
        "time_sec": np.maximum(times_sec, 0).round(4),
        "score_pitch": np.where(has_score_pitch, score_notes["pitch"], np.nan),
        "performed_pitch": np.where(note_indices >= 0, performed_pitches, np.nan),
        "score_note_name": np.where(has_score_pitch, np.array(written_names, "U6"), ""),
        "performed_note_name": np.where(note_indices >= 0, np.array(performed_names, "U6"), ""),
        "is_confident": np.ones(len(types), bool),
        "duration_sec": durations_sec.round(3),
    }
    passages = find_displaced_passages(alignment, notes)
    if is_transcribed:  # A run of notes with one shift is no error of the transcription.
        displaced = [index for passage in passages for index in passage.score_indices]
        is_confident = find_confident_mistakes(make_table(columns), note_indices, notes)
        columns["is_confident"] = is_confident | (types == "wrong") & np.isin(
            score_indices, displaced
        )
    texts, remaining = [], iter(rhythm)
    for row in make_table(columns):
        if row["mistake_type"] == "rhythm":
            *_, description, label = next(remaining)
            texts.append(("perhaps " * (not row["is_confident"]) + description, label))
        else:
            texts.append(describe_mistake(row))
    table = make_table(columns | {"description": np.array([text for text, _ in texts], str)})
    order = np.argsort(times_sec, kind="stable")
    labels = [texts[row][1] for row in order]
    return Mistakes(table[order], score_indices[order], note_indices[order], labels, passages)


def _list_mistakes(
    alignment: NoteAlignment, notes: Notes, timing: Timing, rhythm: list[RhythmMistake]
) -> tuple[NDArray, ...]:
    """Return the types, score indices, note indices, times and durations, grouped by type."""
    timeline, substitutions, stops = alignment.timeline, alignment.substitutions, timing.stops
    onsets = timeline.notes["onset"]
    expected_sec = timing.tempo_map.to_seconds(onsets)
    wrong = np.flatnonzero(substitutions >= 0)
    missed = np.flatnonzero((alignment.note_indices < 0) & ~find_unison_notes(timeline.notes))
    explained = np.r_[alignment.note_indices, alignment.ornament_indices]
    extra = np.setdiff1d(np.arange(len(notes)), explained)
    stopped = np.searchsorted(onsets, stops["last_chord"] - POSITION_TOLERANCE)
    restarted = np.searchsorted(onsets, timeline.restarts - POSITION_TOLERANCE)
    restarted = restarted[restarted < len(onsets)]
    extra_locations = find_nearest_score_notes(timeline.notes, expected_sec, notes[extra])
    rhythm_indices, *rhythm_times = np.reshape([mistake[:3] for mistake in rhythm], (-1, 3)).T
    groups: dict[str, tuple] = {  # At equal times, this is the order.
        "restart": (restarted, -1, expected_sec[restarted], np.nan),
        "wrong": (wrong, substitutions[wrong], notes["onset_sec"][substitutions[wrong]], np.nan),
        "missed": (missed, -1, expected_sec[missed], np.nan),
        "extra": (extra_locations, extra, notes["onset_sec"][extra], np.nan),
        "rhythm": (rhythm_indices.astype(int), -1, *rhythm_times),
        "stop": (stopped, -1, stops["start_sec"], stops["duration_sec"]),
    }
    columns = zip(*(np.broadcast_arrays(name, *x) for name, x in groups.items()), strict=True)
    return tuple(map(np.concatenate, columns))
