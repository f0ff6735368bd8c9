"""The marked jumps of a score: repeats, endings, da capo, dal segno and coda."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.musicxml.bars import group_measures
from pianotrans.formats.musicxml.document import Element, check_count
from pianotrans.formats.musicxml.measures import PartMeasure
from pianotrans.outputs.writing import PathLike

Jump = tuple[float, float]
MAX_JUMP_COUNT = 10_000

# Keys are attributes of <sound>. The patterns find the marks that a file only prints.
_WORD_PATTERNS = {
    "dacapo": re.compile(r"\bD\. ?C\b|(?i:\bda capo\b)"),
    "dalsegno": re.compile(r"\bD\. ?S\b|(?i:\bdal segno\b)"),
    "tocoda": re.compile(r"(?i)^\s*(to|al|alla) coda\b"),
    "coda": re.compile(r"(?i)^\W*coda\W*$"),
    "fine": re.compile(r"(?i)^\W*fine\W*$"),
    "segno": re.compile("\N{MUSICAL SYMBOL SEGNO}"),
}


class _Mark(NamedTuple):
    element: Element
    position: float
    bar_start: float
    bar_end: float


def find_jumps(
    parts: list[list[PartMeasure]], bars: NDArray[np.void], path: PathLike
) -> list[Jump]:
    """Return the sorted (source, target) positions. A performance may take any of them."""
    edges = bars[["start", "end"]].tolist()
    marks = [
        [
            _Mark(element, min(round(start + position, 6), end), start, end)
            for measure in measures
            for position, element in measure.marks
        ]
        for measures, (start, end) in zip(group_measures(parts), edges, strict=True)
    ]
    first_part_barlines = [
        mark
        for measure, bar_marks in zip(parts[0] if parts else [], marks, strict=False)
        for mark in bar_marks[: len(measure.marks)]
        if mark.element.tag == "barline"
    ]
    movement_starts = bars["start"][np.diff(bars["movement"], prepend=0) > 0].tolist()
    final_barlines = [x.bar_end for x in first_part_barlines if _is_final_barline(x.element)]
    all_jumps = chain(
        _find_repeat_jumps(first_part_barlines, movement_starts, final_barlines),
        _find_navigation_jumps(chain(*marks), sorted({*movement_starts, *final_barlines})),
    )
    jumps = list(islice(all_jumps, MAX_JUMP_COUNT + 1))
    check_count(path, "repeats and other jumps", len(jumps), MAX_JUMP_COUNT)
    return sorted({(source, target) for source, target in jumps if source != target})


def _is_final_barline(barline: Element) -> bool:
    return barline.findtext("bar-style") == "light-heavy" and barline.find("repeat") is None


def _find_last_before(positions: list[float], position: float) -> float:
    """Return the last of the sorted `positions` that is less than `position`, or else 0."""
    index = bisect_left(positions, position)
    return positions[index - 1] if index else 0.0


def _find_repeat_jumps(
    barlines: list[_Mark], movement_starts: list[float], final_barlines: list[float]
) -> Iterator[Jump]:
    """A repeat without a forward sign starts with the movement, or after the previous repeat.

    It may also start after a final barline, which ends a movement or is only a Fine.
    """
    repeat_start, has_forward_sign = 0.0, False
    ending_starts: list[float] = []
    for element, position, bar_start, bar_end in barlines:
        location = element.get("location", "right" if position > bar_start else "left")
        position = {"left": bar_start, "right": bar_end}.get(location, position)
        repeat, ending = element.find("repeat"), element.find("ending")
        direction = None if repeat is None else repeat.get("direction")
        ending_type = None if ending is None else ending.get("type")
        if direction == "forward":
            repeat_start, has_forward_sign = position, True
        if ending_type == "start":
            if re.match(r"\s*1\b", ending.get("number", "")):
                ending_starts = []
            yield from ((source, bar_start) for source in ending_starts)
            ending_starts.append(bar_start)
        elif direction == "forward":
            ending_starts = []
        if direction == "backward":
            repeat_start = max(repeat_start, _find_last_before(movement_starts, position))
            yield position, repeat_start
            if not has_forward_sign:
                yield position, max(repeat_start, _find_last_before(final_barlines, position))
            yield from ((source, position) for source in ending_starts)
            if not ending_starts:
                repeat_start, has_forward_sign = position, False
        elif ending_type in ("stop", "discontinue") and len(ending_starts) > 1:
            repeat_start, ending_starts = max(repeat_start, position), []
            has_forward_sign = False


def _find_navigation_jumps(marks: Iterable[_Mark], section_starts: list[float]) -> Iterator[Jump]:
    """Pair each source with the targets of its label, or with all if none has that label.

    A da capo leads to any earlier one of `section_starts`, since a trio may be numbered anew.
    """
    signs: dict[str, list[tuple[str, _Mark]]] = defaultdict(list)
    for mark in marks:
        for kind, label in _read_signs(mark.element).items():
            signs[kind].append((label, mark))
    if not signs["tocoda"]:  # The first of two coda signs is then the source.
        signs["tocoda"] = signs["coda"][:-1]
    for _, source in signs["dacapo"]:
        for position in _get_source_positions(source):
            starts = section_starts[: bisect_left(section_starts, position)]
            yield from ((position, start) for start in starts)
    returns = sorted({mark.bar_end for _, mark in signs["dacapo"] + signs["dalsegno"]})
    for _, fine in signs["fine"]:  # The next movement follows the da capo or the dal segno.
        index = bisect_right(returns, fine.bar_end)
        yield from ((fine.bar_end, target) for target in returns[index : index + 1])
    for source_kind, target_kind in (("dalsegno", "segno"), ("tocoda", "coda")):
        for label, source in signs[source_kind]:
            targets = [mark for _, mark in signs[target_kind] if mark is not source]
            labelled = [x for name, x in signs[target_kind] if name == label and x is not source]
            for target in labelled or targets:
                for position in _get_source_positions(source):
                    yield from ((position, target.bar_start), (position, target.position))


def _get_source_positions(mark: _Mark) -> set[float]:
    """A mark applies at the end of its bar, or at the barline that it directly follows."""
    return {mark.bar_end, mark.bar_start} if mark.position == mark.bar_start else {mark.bar_end}


def _read_signs(element: Element) -> dict[str, str]:
    """Return the label of each navigation sign. Those of `<sound>` override the printed ones."""
    attributes = {k: v for sound in element.iter("sound") for k, v in sound.items()}
    if signs := {k: v for k, v in attributes.items() if k in _WORD_PATTERNS and v != "no"}:
        return signs
    text = " ".join(words.text or "" for words in element.iter("words"))
    signs = {kind: "" for kind, pattern in _WORD_PATTERNS.items() if pattern.search(text)}
    return signs or {sign.tag: "" for sign in element.iter("segno", "coda")}
