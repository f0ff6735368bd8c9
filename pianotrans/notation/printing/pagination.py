"""The pages of engraved measures, laid out a section at a time."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from pianotrans.notation.engraving.score import Mark, Measure
from pianotrans.notation.printing.layout import DEFAULT_STAFF_SIZE_MM, Layout
from pianotrans.notation.printing.musicxml import encode_musicxml
from pianotrans.notation.printing.rendering import Document
from pianotrans.runtime.progress import ProgressCallback, ignore_progress

# Verovio's time grows faster than the score, so it gets sections of about this many symbols.
_SECTION_SYMBOL_COUNT = 5000
_PAGE_SYMBOL_COUNT, _SYSTEM_SYMBOL_COUNT = 650, 110  # More than most A4 pages and systems hold.
_MEASURE_CLASS, _SYSTEM_CLASS = 'class="measure"', 'class="system"'
_MIN_LAST_SYSTEM_SHARE = 0.4  # Of the measures of the system before it.


def render_pages(
    measures: list[Measure], layout: Layout, progress: ProgressCallback = ignore_progress
) -> Iterator[str]:
    """Each page as an SVG document."""
    start, number = 0, 1
    while start < len(measures):
        progress("Engraving", start, len(measures))
        for page in _render_section(measures, start, layout, number, _SECTION_SYMBOL_COUNT):
            start, number = start + count_measures(page), number + 1
            yield page


def render_page(
    measures: list[Measure], start: int, layout: Layout, number: int, *, is_system: bool = False
) -> str:
    """The page, or only the system, that begins with measure `start`."""
    scale = DEFAULT_STAFF_SIZE_MM / layout.staff_size_mm
    count = _SYSTEM_SYMBOL_COUNT * scale if is_system else _PAGE_SYMBOL_COUNT * scale**2
    count *= layout.size_mm[0] / 210
    return next(_render_section(measures, start, layout, number, count, is_system))


def count_measures(page: str) -> int:
    return page.count(_MEASURE_CLASS)


def _render_section(
    measures: list[Measure],
    start: int,
    layout: Layout,
    number: int,
    symbol_count: float,
    is_by_system: bool = False,
) -> Iterator[str]:
    """Yield one page or more. A section's last page is not full, so only the score's is yielded."""
    counts = (sum(len(v) for voices in m.voices for v in voices.values()) for m in measures[start:])
    totals = list(accumulate(counts))
    while True:
        stop = start + bisect_right(totals, symbol_count) + 2
        document = _lay_out(measures, start, stop, layout, is_by_system)
        if stop >= len(measures) or document.page_count > 1:
            break
        symbol_count *= 2
    for index in range(document.page_count - (stop < len(measures))):
        page = document.render_page(index, number + index)
        if start + count_measures(page) == len(measures) and (moved := _balance_last_system(page)):
            balanced = _lay_out(measures, start, stop, layout, False, len(measures) - start - moved)
            page = balanced.render_page(0, number + index) if balanced.page_count == 1 else page
        start += count_measures(page)
        yield page


def _balance_last_system(page: str) -> int:
    """The measures that a short last system needs to match the one before it, or else 0."""
    counts = [count_measures(system) for system in page.split(_SYSTEM_CLASS)[1:]]
    if len(counts) < 2 or counts[-1] >= max(
        _MIN_LAST_SYSTEM_SHARE * counts[-2], min(counts[-2], 2)
    ):
        return 0
    return max(sum(counts[-2:]) // 2, 2)


def _lay_out(
    measures: list[Measure],
    start: int,
    stop: int,
    layout: Layout,
    is_by_system: bool,
    break_index: int | None = None,
) -> Document:
    section = [_restate_open_marks(measures, start), *measures[start + 1 : stop]]
    musicxml = encode_musicxml(section, break_index=break_index, is_for_verovio=True).decode()
    return Document(musicxml, layout, is_by_system=is_by_system, has_breaks=break_index is not None)


def _restate_open_marks(measures: list[Measure], start: int) -> Measure:
    """Measure `start` with the clefs, octave signs and pedal that are in effect before it."""
    first, state = measures[start], dict[tuple[int, str], Mark]()
    opening = [mark for mark in first.marks if mark.offset == first.first_offset]
    for marks in (*(measure.marks for measure in measures[:start]), opening):
        for mark in sorted(marks, key=lambda mark: (mark.offset, not mark.kind.endswith("_stop"))):
            family, _, action = mark.kind.partition("_")
            if action or family in ("treble", "bass"):
                state[mark.staff, family if action else "clef"] = mark
    restated = [
        replace(mark, offset=first.first_offset)
        for mark in state.values()
        if not mark.kind.endswith("_stop") and mark not in opening
    ]
    return replace(first, marks=[*restated, *first.marks])
