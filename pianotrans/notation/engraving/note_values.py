"""Note values: durations split into tied notes or rests that show the meter, and triplets.

Offsets are ticks from the downbeat. A meter is its hierarchy of units, from the bar down.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from pianotrans.notation.meter import TICKS_PER_QUARTER

_WHOLE_TICKS = 4 * TICKS_PER_QUARTER
_CACHE_SIZE = 4096


@dataclass(frozen=True)
class NoteValue:
    """One notehead or rest. `denominator` is 4 for a quarter, and 0 for a whole-measure rest."""

    offset: int
    ticks: int
    denominator: float
    is_dotted: bool
    tuplet_span: tuple[int, int] | None = None  # The start and end offsets of its tuplet.
    tuplet_count: int = 3  # A triplet has the time of two notes, and the others of four.

    @property
    def beam_count(self) -> int:
        return max(int(self.denominator).bit_length() - 3, 0)


# Written lengths are in half ticks, because a triplet note of n ticks is written as 1.5 n.
_VALUES = {
    int(length): (2.0**exponent, is_dotted)
    for exponent in range(-1, 8)
    for is_dotted in (False, True)
    if (length := 2 * _WHOLE_TICKS / 2**exponent * (1 + is_dotted / 2)) % 1 == 0
}


def get_note_value(ticks: int) -> tuple[float, bool]:
    """The denominator of the single value that lasts `ticks`, and whether it is dotted."""
    return _VALUES[2 * ticks]


def list_metrical_units(bar_ticks: int, beat_ticks: int) -> tuple[int, ...]:
    """In ticks: (192, 96, 48, 24, ...) for 4/4, and (144, 72, 24, 12, ...) for 6/8."""
    units = [bar_ticks]
    while units[-1] % (2 * beat_ticks) == 0:
        units.append(units[-1] // 2)
    if units[-1] > beat_ticks:
        units.append(beat_ticks)
    while units[-1] > 3:
        units.append(units[-1] // (2 if units[-1] % 9 else 3))
    return tuple(units)


@lru_cache(_CACHE_SIZE)
def notate_voice(
    edges: tuple[int, ...], is_rest: tuple[bool, ...], units: tuple[int, ...]
) -> tuple[tuple[NoteValue, ...], ...]:
    """The tied values of each interval between successive `edges` in one voice of a bar."""
    spans = _find_triplet_spans(edges, 0, units)
    written_units = tuple(2 * unit for unit in units)
    result = []
    for (start, end), rest in zip(pairwise(edges), is_rest, strict=True):
        cuts = sorted(
            {start, end, *(edge for span in spans for edge in span if start < edge < end)}
        )
        values = []
        for first, last in pairwise(cuts):
            span = next((span for span in spans if span[0] <= first < span[1]), None)
            origin, scale = (span[0], 3) if span else (0, 2)
            levels = written_units
            if span:
                size = span[1] - span[0]
                levels = (3 * size, *(size >> n for n in range((size // 3).bit_length())))
            for low, high in _split(
                scale * (first - origin), scale * (last - origin), levels, rest
            ):
                ticks = (high - low) // scale
                values.append(NoteValue(origin + low // scale, ticks, *_VALUES[high - low], span))
        result.append(tuple(values))
    return tuple(result)


def _find_triplet_spans(
    edges: tuple[int, ...], start: int, units: tuple[int, ...]
) -> list[tuple[int, int]]:
    """The shortest metrical units, from `start`, that hold every edge off the binary grid."""
    size = units[0]
    inner = [edge - start for edge in edges if start < edge < start + size]
    if all(offset % 3 == 0 for offset in inner):
        return []
    if len(units) == 1:
        return [(start, start + size)]
    if size == 2 * units[1] and size % 9 and size <= 2 * TICKS_PER_QUARTER:
        division_count = 6 if size <= TICKS_PER_QUARTER else 3
        if units[1] not in inner and all(offset * division_count % size == 0 for offset in inner):
            return [(start, start + size)]
    children = range(start, start + size, units[1])
    return [span for child in children for span in _find_triplet_spans(edges, child, units[1:])]


def _split(start: int, end: int, units: tuple[int, ...], is_rest: bool) -> list[tuple[int, int]]:
    """Intervals, in written lengths, that are each a single value."""
    size, unit = next(
        (pair for pair in pairwise(units) if start // pair[1] != (end - 1) // pair[1]),
        (units[-1], units[-1]),
    )
    if _is_single_value(start % size, end - start, size, unit, is_rest):
        return [(start, end)]
    if start % unit:
        cut = start - start % unit + unit
    elif end % unit:
        cut = end - end % unit
    else:
        cuts = range(end - unit, start + unit, -unit)
        single = (c for c in cuts if _is_single_value(start % size, c - start, size, unit, is_rest))
        cut = next(single, start + unit)
    return _split(start, cut, units, is_rest) + _split(cut, end, units, is_rest)


def _is_single_value(offset: int, length: int, size: int, unit: int, is_rest: bool) -> bool:
    """Whether one value may cross a boundary of `unit` inside a metrical group of `size`."""
    if length not in _VALUES:
        return False
    if length == size:
        return True
    is_compound = unit % 9 == 0
    is_short = size <= 2 * TICKS_PER_QUARTER
    if is_rest:  # Only a dotted rest within a beat, or a quarter rest that opens a compound beat.
        is_dotted = size == 2 * unit and is_short
        return offset == 0 and (is_dotted or (length == 2 * unit == 2 * TICKS_PER_QUARTER))
    if offset % unit == 0 and length % unit == 0:
        return True
    if is_compound or 2 * offset % unit:
        return False
    # A syncopation by half of the unit, or a dotted value that does not turn 3/4 into 6/8.
    return length == unit or (2 * length == 3 * unit and (size == 2 * unit or offset % unit == 0))
