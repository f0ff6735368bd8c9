"""Merging of tied notes, so that each remaining note is one strike of a key."""

from bisect import bisect_right
from collections import defaultdict
from itertools import groupby

from pianotrans.formats.musicxml.jumps import Jump
from pianotrans.formats.musicxml.written_note import POSITION_TOLERANCE, WrittenNote

_ONSET_DECIMALS = 4


def merge_ties(notes: list[WrittenNote], jumps: list[Jump]) -> list[WrittenNote]:
    """Return the visible notes that are struck, and extend each tied note to its chain's end.

    Ties are resolved by key, not by voice: they cross voices and staves, and join unisons.
    """
    notes_by_pitch = defaultdict(list)
    for note in sorted(notes, key=_get_order):
        notes_by_pitch[note.pitch].append(note)
    jump_sources = defaultdict(list)
    for source, target in jumps:
        jump_sources[round(target, _ONSET_DECIMALS)].append(source)
    struck_notes: set[WrittenNote] = set()
    for key_notes in notes_by_pitch.values():
        struck_notes.update(_find_strikes(key_notes, jump_sources))
    return [note for note in notes if note in struck_notes]


def _get_order(note: WrittenNote) -> tuple[float, int]:
    return round(note.onset, _ONSET_DECIMALS), -note.grace_rank


def _starts_tie(note: WrittenNote) -> bool:
    return ("tie", "start") in note.marks and ("tie", "let-ring") not in note.marks


def _stops_tie(note: WrittenNote) -> bool:
    return ("tie", "stop") in note.marks


def _find_strikes(
    notes: list[WrittenNote], jump_sources: dict[float, list[float]]
) -> list[WrittenNote]:
    """Return the struck notes among the sorted `notes` of one pitch."""
    tie_ends = {round(note.end, _ONSET_DECIMALS) for note in notes if _starts_tie(note)}
    predecessors: dict[WrittenNote, WrittenNote] = {}
    open_notes: list[WrittenNote] = []  # Each starts a tie that has not stopped yet.
    strikes, ambiguous_notes = [], []
    for (onset, _), group in groupby(notes, _get_order):
        unison = list(group)
        open_notes = [x for x in open_notes if x.measure_index >= unison[0].measure_index - 1]
        tied_sources = [
            source
            for source in jump_sources.get(onset, ())
            if round(source, _ONSET_DECIMALS) in tie_ends
        ]
        adjacent_open_notes = [x for x in open_notes if abs(x.end - onset) < POSITION_TOLERANCE]
        has_stop = any(map(_stops_tie, unison))
        for note in unison:
            if not _stops_tie(note):
                # A tie that only starts may be a tie to this note, or a sign to let the note ring.
                if (tied_sources or adjacent_open_notes) and not has_stop:
                    ambiguous_notes.append(note)
                strikes.append(note)
            elif not adjacent_open_notes and any(source < onset for source in tied_sources):
                continue  # The tie leads into a later ending or a coda.
            elif open_notes:  # In a broken chord, a tie starts some notes before its stop.
                predecessors[note] = _select_predecessor(note, adjacent_open_notes or open_notes)
            else:
                ambiguous_notes.append(note)  # It is tied after a repeat, or the tie is an error.
                strikes.append(note)
        closed_notes = {predecessors.get(note) for note in unison}
        open_notes = [x for x in open_notes if x not in closed_notes]
        open_notes += filter(_starts_tie, unison)
    strikes = _replace_invisible_strikes(strikes, predecessors)
    for note, predecessor in reversed(predecessors.items()):
        predecessor.end = max(predecessor.end, note.end)
        predecessor.is_optional &= note.is_optional or not note.is_visible
    for note in ambiguous_notes:
        note.is_optional = True
    return strikes


def _select_predecessor(note: WrittenNote, candidates: list[WrittenNote]) -> WrittenNote:
    """Prefer the same visibility, then the same voice, then the latest onset."""
    return max(
        candidates,
        key=lambda x: (x.is_visible == note.is_visible, x.voice == note.voice, _get_order(x)),
    )


def _replace_invisible_strikes(
    strikes: list[WrittenNote], predecessors: dict[WrittenNote, WrittenNote]
) -> list[WrittenNote]:
    """Replace each invisible strike by the first visible note that is tied to it, if any.

    An invisible note during a visible strike only anchors a tie, which extends that strike.
    """
    visible_strikes = [note for note in strikes if note.is_visible]
    result = visible_strikes.copy()
    invisible_heads = {note: note for note in strikes if not note.is_visible}
    for note, predecessor in predecessors.items():
        if not (head := invisible_heads.get(predecessor)):
            continue
        if not note.is_visible:
            invisible_heads[note] = head
            continue
        index = bisect_right(visible_strikes, _get_order(head), key=_get_order) - 1
        if index >= 0 and visible_strikes[index].end > head.onset + POSITION_TOLERANCE:
            predecessors[note] = visible_strikes[index]
        else:
            result.append(note)
    return result
