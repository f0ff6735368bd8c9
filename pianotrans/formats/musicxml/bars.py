"""The length, number and metric offset of each bar, and the absolute positions of its notes."""

import re
from collections import defaultdict
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.musicxml.measures import PartMeasure
from pianotrans.formats.musicxml.written_note import POSITION_DECIMALS, POSITION_TOLERANCE
from pianotrans.music.score import SCORE_BAR_DTYPE

# A length that differs from the metre by less than a 32nd note is a rounding error.
_MAX_ROUNDING_QUARTERS = 0.125 - POSITION_TOLERANCE
_SECTION_BAR_STYLES = ("light-light", "light-heavy", "heavy-light", "heavy-heavy")


def group_measures(parts: list[list[PartMeasure]]) -> list[list[PartMeasure]]:
    """Return the measures of all parts for each bar."""
    return [[measure for measure in group if measure] for group in zip_longest(*parts)]


def lay_out_bars(parts: list[list[PartMeasure]]) -> NDArray[np.void]:
    """Return a SCORE_BAR_DTYPE row for each measure, and make the notes' positions absolute."""
    groups, rows, start = group_measures(parts), [], 0.0
    first_measures = [measures[0] for measures in groups]
    numbers = _read_numbers(first_measures)
    for index, measures in enumerate(groups):
        length = _compute_length(measures, may_be_upbeat=not index or measures[0].is_implicit)
        for measure in measures:
            _position_notes(measure, start, length)
        edges = round(start, POSITION_DECIMALS), round(start + length, POSITION_DECIMALS)
        rows.append((numbers[index], *edges, *(measures[0].time_signature or (4, 4)), 0, index, 1))
        start += length
    for measures in parts:
        _rank_grace_notes(measures)
    bars = np.array(rows, SCORE_BAR_DTYPE)
    bars["movement"] += np.cumsum(_find_movement_starts(numbers))
    is_continuation = _set_offsets(bars, first_measures)
    if 2 * np.count_nonzero(np.diff(numbers) == 0) > len(numbers) - 1:  # They identify no bar.
        bars["bar"] = np.cumsum(~is_continuation) - (bars["offset"][:1] > 0)
    return bars


def _read_numbers(measures: list[PartMeasure]) -> list[int]:
    """Return the leading digits of each measure's number, or else the number before it."""
    numbers = [0]
    for measure in measures:
        digits = re.match(r"\s*(\d{1,9})", measure.number)
        numbers.append(int(digits[1]) if digits else numbers[-1])
    return numbers[1:]


def _find_movement_starts(numbers: list[int]) -> NDArray[np.bool_]:
    """A movement starts where the numbers start again: at 1, or with an upbeat numbered 0."""
    is_start = np.zeros(len(numbers), bool)
    for index in range(1, len(numbers) - 1):
        previous, number, following = numbers[index - 1 : index + 2]
        is_start[index] = number <= 1 < previous and following == number + 1
    return is_start


def _compute_length(measures: list[PartMeasure], may_be_upbeat: bool) -> float:
    """Return the length of the contents, or of the metre if only errors make them differ."""
    length = max(measure.length for measure in measures)
    bar_rest_length = max(measure.bar_rest_length for measure in measures)
    if not (signature := measures[0].time_signature):
        return max(length, bar_rest_length)
    nominal_length = 4 * signature[0] / signature[1]
    if not (length and may_be_upbeat):
        # A whole rest fills any bar, also where its stated duration is four quarter notes.
        length = max(length, nominal_length if bar_rest_length == 4 else bar_rest_length)
    notes_end = max((x.end for m in measures for x in m.notes if x.is_visible), default=0)
    is_full = length > nominal_length - _MAX_ROUNDING_QUARTERS
    if not length or (is_full and notes_end < nominal_length + _MAX_ROUNDING_QUARTERS):
        return nominal_length
    return length


def _position_notes(measure: PartMeasure, start: float, length: float) -> None:
    """Move the notes to `start`, and compress each voice that is longer than `length`."""
    voice_lengths: dict[int, float] = defaultdict(lambda: length)
    for note in measure.notes:
        if note.onset > length - POSITION_TOLERANCE and not note.is_grace:
            voice_lengths[note.voice] = max(voice_lengths[note.voice], note.end)
    for note in measure.notes:
        scale = length / voice_lengths[note.voice] if length else 1
        note.onset, note.end = (start + min(x * scale, length) for x in (note.onset, note.end))
    measure.fermatas = [start + min(onset, length) for onset in measure.fermatas]


def _rank_grace_notes(measures: list[PartMeasure]) -> None:
    """Count each voice's grace chords backwards from their main note."""
    counts: dict[tuple[float, int], int] = defaultdict(int)
    for measure in reversed(measures):
        for note in reversed(measure.notes):
            if note.is_grace:
                key = round(note.onset, POSITION_DECIMALS), note.voice
                note.grace_rank = counts[key] + 1
                counts[key] += not note.is_chord_member


def _set_offsets(bars: NDArray[np.void], measures: list[PartMeasure]) -> NDArray[np.bool_]:
    """Set `offset` of upbeats and of the second parts of split bars. Return a mask of the latter.

    A second part also gets the `bar` of the first.
    """
    is_continuation = np.zeros(len(bars), bool)
    is_movement_start = np.diff(bars["movement"], prepend=1) > 0
    lengths, nominal_lengths = bars["end"] - bars["start"], 4 * bars["count"] / bars["unit"]
    for index in np.flatnonzero(lengths < nominal_lengths - POSITION_TOLERANCE).tolist():
        missing_length = round(nominal_lengths[index] - lengths[index], 5)
        if not measures[index].time_signature or (index and _starts_ending(measures[index])):
            continue
        if (
            index
            and nominal_lengths[index - 1] == nominal_lengths[index]
            and not bars["offset"][index - 1]
            and abs(lengths[index - 1] - missing_length) < POSITION_TOLERANCE
            and not is_movement_start[index]
        ):
            bars["bar"][index], is_continuation[index] = bars["bar"][index - 1], True
            bars["offset"][index] = missing_length
        elif index + 1 < len(bars) and (
            not index
            or is_movement_start[index]
            or (_starts_section(measures, index) and not _starts_section(measures, index + 1))
        ):
            bars["offset"][index] = missing_length
    return is_continuation


def _starts_ending(measure: PartMeasure) -> bool:
    return any(mark.find("ending[@type='start']") is not None for _, mark in measure.marks)


def _starts_section(measures: list[PartMeasure], index: int) -> bool:
    """Return whether a repeat sign or a double barline precedes `measures[index]`."""
    barlines = [mark for position, mark in measures[index - 1].marks if position]
    barlines += [mark for position, mark in measures[index].marks if not position]
    return any(
        mark.find("repeat") is not None or mark.findtext("bar-style") in _SECTION_BAR_STYLES
        for mark in barlines
    )
