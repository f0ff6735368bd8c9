"""The marked jumps of a score: repeats, endings, da capo, dal segno and coda."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.musicxml.bars import group_measures
from pianotrans.formats.musicxml.document import Element
from pianotrans.formats.musicxml.measures import PartMeasure

Jump = tuple[float, float]

# Keys are attributes of <sound>. The patterns find the marks that a file only prints.
_WORD_PATTERNS = {
    "dacapo": re.compile(r"\bD\. ?C\b|(?i:\bda capo\b)"),
    "dalsegno": re.compile(r"\bD\. ?S\b|(?i:\bdal segno\b)"),
    "tocoda": re.compile(r"(?i)^\s*(to|al|alla) coda\b"),
    "coda": re.compile(r"(?i)^\W*coda\W*$"),
    "segno": re.compile("\N{MUSICAL SYMBOL SEGNO}"),
}


class _Mark(NamedTuple):
    element: Element
    position: float
    bar_start: float
    bar_end: float


def find_jumps(parts: list[list[PartMeasure]], bars: NDArray[np.void]) -> list[Jump]:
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
    jumps = {
        *_find_repeat_jumps(first_part_barlines),
        *_find_navigation_jumps([mark for bar_marks in marks for mark in bar_marks]),
    }
    return sorted((source, target) for source, target in jumps if source != target)


def _find_repeat_jumps(barlines: list[_Mark]) -> Iterator[Jump]:
    """A repeat without a forward sign starts where the previous repeated section ends."""
    repeat_start = 0.0
    ending_starts: list[float] = []
    for element, position, bar_start, bar_end in barlines:
        location = element.get("location", "right" if position > bar_start else "left")
        position = {"left": bar_start, "right": bar_end}.get(location, position)
        repeat, ending = element.find("repeat"), element.find("ending")
        direction = None if repeat is None else repeat.get("direction")
        ending_type = None if ending is None else ending.get("type")
        if direction == "forward":
            repeat_start = position
        if ending_type == "start":
            if re.match(r"\s*1\b", ending.get("number", "")):
                ending_starts = []
            yield from ((source, bar_start) for source in ending_starts)
            ending_starts.append(bar_start)
        elif direction == "forward":
            ending_starts = []
        if direction == "backward":
            yield position, repeat_start
            yield from ((source, position) for source in ending_starts)
            if not ending_starts:
                repeat_start = position
        elif ending_type in ("stop", "discontinue") and len(ending_starts) > 1:
            repeat_start, ending_starts = max(repeat_start, position), []


def _find_navigation_jumps(marks: list[_Mark]) -> Iterator[Jump]:
    """Pair each source with the targets of its label, or with all if none has that label."""
    signs: dict[str, list[tuple[str, _Mark]]] = defaultdict(list)
    for mark in marks:
        for kind, label in _read_signs(mark.element).items():
            signs[kind].append((label, mark))
    if not signs["tocoda"]:  # The first of two coda signs is then the source.
        signs["tocoda"] = signs["coda"][:-1]
    for _, source in signs["dacapo"]:
        yield from ((position, 0.0) for position in _get_source_positions(source))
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
