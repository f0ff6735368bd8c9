"""Trills, mordents, turns, grace notes and rolled chords among quantized onsets."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes

_MAX_TRILL_INTERVAL_SEC = 0.16
_TRILL_PROBABILITY = 0.4  # Lower values turn measured tremolos into trill signs.
# An alternation this long and fast is a trill whatever the network says.
_CERTAIN_TRILL_NOTE_COUNT = 8
_CERTAIN_TRILL_INTERVAL_SEC = 0.07
# A short note is crushed against a second if it leads by this much, for a semitone and a tone.
_MIN_CRUSH_LEAD_SEC = 0.01, 0.02
_MAX_CRUSH_OVERLAP_SEC = 0.1
_MAX_CRUSH_DURATION_RATIO = 0.6  # A note that is this much shorter needs no lead.
_MAIN_NOTE_CANDIDATE_COUNT = 16
_SEMITONES_PER_SEC = 30.0  # Trades distance in pitch against delay in the choice of a main note.
# The notes before the last of a mordent, a short trill and a turn: above it (1), on it or below it.
_SIGN_CONTOURS = {(0, 1), (0, -1), (1, 0, 1), (1, 0, -1), (0, 1, 0, -1)}
_MIN_ROLL_SPAN_SEC = 0.09
_MIN_ROLL_INTERVAL_SEC = 0.012


class NoteRole(IntEnum):
    NORMAL = 0
    GRACE = 1  # Written as a grace note before its main note.
    TRILL_MAIN = 2  # Written with the sign of a trill, a mordent or a turn.
    TRILL = 3  # Implied by its main note's sign, and not written.


def assign_roles(
    notes: Notes, tick: NDArray, ornament_probability: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return each note's tick, NoteRole and main note. An ornament takes its main note's tick."""
    tick, pitch = tick.copy(), notes["pitch"].astype(int)
    role = np.where(ornament_probability > 0.5, NoteRole.GRACE, NoteRole.NORMAL).astype(np.int8)
    main_index = np.arange(len(notes))
    for chain in _iter_alternations(notes):
        probability = ornament_probability[chain[1:]].mean()
        interval_sec = np.diff(notes["onset_sec"][chain]).mean()
        is_certain = (
            len(chain) >= _CERTAIN_TRILL_NOTE_COUNT and interval_sec < _CERTAIN_TRILL_INTERVAL_SEC
        )
        if len(chain) == 3 and probability > 0.5:  # A mordent.
            main, roles = chain[-1], (NoteRole.GRACE, NoteRole.NORMAL)
        elif len(chain) > 3 and (probability > _TRILL_PROBABILITY or is_certain):
            main, roles = chain[pitch[chain].argmin()], (NoteRole.TRILL, NoteRole.TRILL_MAIN)
        else:
            continue
        is_written = role[chain] == NoteRole.NORMAL
        previous = chain[0] - 1
        is_late = (
            previous >= 0 and notes["onset_sec"][chain[0]] - notes["onset_sec"][previous] < 0.1
        )
        tick[chain] = (
            min(tick[chain[0]], tick[previous]) if is_late and not is_written[0] else tick[chain[0]]
        )
        role[chain], main_index[chain] = roles[0], main
        role[main] = roles[1]

    role[_find_acciaccaturas(notes, tick, role)] = NoteRole.GRACE

    # Of several written notes with one pitch and tick, all but the last become grace notes.
    written = np.flatnonzero(np.isin(role, (NoteRole.NORMAL, NoteRole.TRILL_MAIN)))
    written = written[np.lexsort((role[written], pitch[written], tick[written]))]
    is_duplicate = (np.diff(tick[written]) == 0) & (np.diff(pitch[written]) == 0)
    role[written[:-1][is_duplicate]] = NoteRole.GRACE
    written = written[np.r_[~is_duplicate, True]]

    # A grace note belongs to a written note that is near it in pitch, and soon after it.
    written_tick = tick[written]
    for index in np.flatnonzero((role == NoteRole.GRACE) & ~np.isin(main_index, written)):
        start = np.searchsorted(written_tick, min(tick[index], written_tick[-1]))
        candidates = written[start : start + _MAIN_NOTE_CANDIDATE_COUNT]
        delay_sec = abs(notes["onset_sec"][candidates] - notes["onset_sec"][index])
        costs = abs(pitch[candidates] - pitch[index]) + _SEMITONES_PER_SEC * delay_sec
        main_index[index] = candidates[costs.argmin()]
    main_index = main_index[main_index]
    _replace_grace_notes_by_signs(pitch, role, main_index)
    return tick[main_index], role, main_index


def _replace_grace_notes_by_signs(pitch: NDArray, role: NDArray, main_index: NDArray) -> None:
    """Change the roles of the grace notes that spell a mordent, a short trill or a turn."""
    grace_indices = defaultdict(list)
    for index in np.flatnonzero(role == NoteRole.GRACE).tolist():
        grace_indices[main_index[index]].append(index)
    for main, indices in grace_indices.items():
        intervals = pitch[indices] - pitch[main]
        is_sign = tuple(np.sign(intervals).tolist()) in _SIGN_CONTOURS and abs(intervals).max() <= 2
        if is_sign and role[main] == NoteRole.NORMAL:
            role[indices], role[main] = NoteRole.TRILL, NoteRole.TRILL_MAIN


def _find_acciaccaturas(notes: Notes, tick: NDArray, role: NDArray) -> NDArray:
    """Return the short notes that share a tick with a neighbour a second away.

    They are grace notes, slips, or notes of a run that was played too fast for the grid.
    """
    written = np.flatnonzero(role == NoteRole.NORMAL)
    written = written[np.lexsort((notes["pitch"][written], tick[written]))]
    pairs = np.column_stack([written[:-1], written[1:]])
    pairs = np.sort(pairs[tick[pairs[:, 0]] == tick[pairs[:, 1]]], axis=1)
    semitones = abs(np.diff(notes["pitch"][pairs].astype(int)))[:, 0]
    lead_sec = np.diff(notes["onset_sec"][pairs])[:, 0]
    first_sec, second_sec = notes["duration_sec"][pairs].T
    is_first = (lead_sec > np.where(semitones == 1, *_MIN_CRUSH_LEAD_SEC)) | (
        first_sec < _MAX_CRUSH_DURATION_RATIO * second_sec
    )
    is_first &= first_sec < lead_sec + _MAX_CRUSH_OVERLAP_SEC
    is_second = second_sec < np.minimum(
        _MAX_CRUSH_DURATION_RATIO * first_sec, _MAX_CRUSH_OVERLAP_SEC
    )
    is_crushed = (is_first | is_second) & (semitones <= 2) & (lead_sec > 0)
    return np.where(is_second, pairs[:, 1], pairs[:, 0])[is_crushed]


def find_rolled_notes(notes: Notes, tick: NDArray, role: NDArray) -> NDArray[np.bool_]:
    """Mark the chords of three or more notes that are played one by one, from the lowest up."""
    written = np.flatnonzero(role == NoteRole.NORMAL)
    written = written[np.lexsort((notes["pitch"][written], tick[written]))]
    is_rolled = np.zeros(len(notes), bool)
    interval_sec = np.diff(notes["onset_sec"][written])
    is_link = (np.diff(tick[written]) == 0) & (interval_sec >= _MIN_ROLL_INTERVAL_SEC)
    for start, stop in np.flatnonzero(np.diff(is_link, prepend=False, append=False)).reshape(-1, 2):
        if stop - start >= 2 and interval_sec[start:stop].sum() >= _MIN_ROLL_SPAN_SEC:
            is_rolled[written[start : stop + 1]] = True
    return is_rolled


def _iter_alternations(notes: Notes) -> Iterator[NDArray]:
    """Yield the indices of each fast alternation of two pitches a second apart, of 3+ notes."""
    onsets, pitches = notes["onset_sec"].tolist(), notes["pitch"].tolist()
    open_chains: dict[int, list[int]] = {}  # By the pitch of their last note.
    chains = []
    for index, (onset, pitch) in enumerate(zip(onsets, pitches, strict=True)):
        extended = None
        for neighbour in (pitch - 1, pitch + 1, pitch - 2, pitch + 2):
            chain = open_chains.get(neighbour)
            if chain and 0.02 < onset - onsets[chain[-1]] < _MAX_TRILL_INTERVAL_SEC:
                if len(chain) > 1 and pitches[chain[-2]] == pitch:
                    extended = open_chains.pop(neighbour)
                    break
                if len(chain) < 3:
                    extended = chain[-1:]
        open_chains[pitch] = chain = extended or []
        chain.append(index)
        if len(chain) == 3:
            chains.append(chain)
    is_used = np.zeros(len(notes), bool)
    for chain in chains:
        if not is_used[chain].any():
            is_used[chain] = True
            yield np.array(chain)
