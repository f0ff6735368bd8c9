"""The parts of a score that the pianist may be playing, and the hand that plays each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pianotrans.music.score import Score
from pianotrans.runtime.errors import PianotransError

# Subtracted from a selection's agreement, so that the keyboard parts win unless they fit worse.
_OTHER_SPLIT_PENALTY, _OTHER_SELECTION_PENALTY, _OTHER_INSTRUMENT_PENALTY = 0.001, 0.03, 0.1
_MAX_SPLIT_COUNT, _MAX_SINGLE_PART_COUNT = 3, 8  # Each costs one alignment.


def iter_part_selections(
    score: Score, part: str | None = None, tracks: list[int] | None = None
) -> Iterator[tuple[Score, float]]:
    """Yield scores with the notes of some parts only, the likeliest first, each with a penalty.

    Args:
        part: The name of the pianist's part. By default, the selections are the keyboard parts,
            each of them alone as in a duet, all parts, and each other part alone.
        tracks: In place of `part`, the numbers of the pianist's tracks in a MIDI score.
    """
    indices = np.unique(score.notes["part"]).tolist()
    keyboards = [index for index in indices if score.parts[index].is_keyboard]
    if part is not None:
        selections = [(_find_named_parts(score, indices, part), 0.0)]
    elif tracks is not None:
        numbers = sorted({score.parts[index].track for index in indices})
        if missing := sorted(set(tracks) - set(numbers)):
            raise PianotransError(
                f"{score.path or score.title}: track {missing[0]} has no notes; "
                f"there are {', '.join(map(str, numbers))}"
            )
        selections = [([index for index in indices if score.parts[index].track in tracks], 0.0)]
    else:
        selections = [(keyboards or indices, 0.0)]
        duet = [index for index in keyboards if _count_staves(score, index) > 1]
        others = [index for index in indices if index not in keyboards]
        if len(keyboards) > 1:
            selections += [([i], _OTHER_SELECTION_PENALTY) for i in duet[:_MAX_SINGLE_PART_COUNT]]
        if keyboards and others:
            selections.append((indices, _OTHER_SELECTION_PENALTY))
        if len(indices) > 1:
            selections += [
                ([i], _OTHER_INSTRUMENT_PENALTY) for i in others[:_MAX_SINGLE_PART_COUNT]
            ]
    for selection, penalty in selections:
        for rank, selected in enumerate(_iter_hand_splits(score, selection)):
            yield selected, penalty + _OTHER_SPLIT_PENALTY * rank


def name_selected_parts(score: Score) -> str | None:
    """Return the names of the parts that have notes, or None if that is every part."""
    indices = np.unique(score.notes["part"]).tolist()
    names = dict.fromkeys(score.parts[index].name for index in indices)
    return ", ".join(names) if len(indices) < len(score.parts) else None


def _find_named_parts(score: Score, indices: list[int], part: str) -> list[int]:
    """`part` is a name, a 1-based number, a piece of a name, or several of them with commas."""
    names = {index: score.parts[index].name.casefold() for index in indices}
    text = " ".join(str(part).casefold().split())
    selection: set[int] = set()
    for term in [text] if text in names.values() else map(str.strip, text.split(",")):
        matches = (
            [index for index in indices if names[index] == term]
            or [index for index in indices if str(index + 1) == term]
            or [index for index in indices if term and term in names[index]]
        )
        if not matches:
            listing = ", ".join(f"{index + 1}: {score.parts[index].name!r}" for index in indices)
            raise PianotransError(
                f"{score.path or score.title}: the score has no part {part!r}; "
                f"its parts are {listing}"
            )
        selection.update(matches)
    return sorted(selection)


def _count_staves(score: Score, part_index: int) -> int:
    return len(np.unique(score.notes["staff"][score.notes["part"] == part_index]))


def _iter_hand_splits(score: Score, selection: Sequence[int]) -> Iterator[Score]:
    """Yield the score of `selection`. Parts of one staff each are divided between the hands.

    The division is by mean pitch, with the widest gap first.
    """
    notes, ornaments = (x[np.isin(x["part"], selection)] for x in (score.notes, score.ornaments))
    has_single_staves = all(_count_staves(score, index) == 1 for index in selection)
    has_hands = len(np.unique(notes["staff"])) > 1
    if has_hands or not has_single_staves or len(selection) == 1:
        yield replace(score, notes=notes, ornaments=ornaments)
    if not has_single_staves or (has_hands and len(selection) == 2):
        return
    means = np.zeros(len(score.parts))
    means[list(selection)] = [notes["pitch"][notes["part"] == i].mean() for i in selection]
    ordered = np.sort(means[list(selection)])
    for gap_index in np.argsort(-np.diff(ordered), kind="stable")[:_MAX_SPLIT_COUNT]:
        notes, ornaments = notes.copy(), ornaments.copy()
        for table in (notes, ornaments):
            table["staff"] = 1 + (means[table["part"]] <= ordered[gap_index])
        yield replace(score, notes=notes, ornaments=ornaments)
