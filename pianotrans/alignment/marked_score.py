"""The pages of the user's own score, with one take's mistakes or the progress over several."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from lxml import etree

from pianotrans.alignment.bar_reports import BarKey
from pianotrans.alignment.progress import BarProgress, MarkedTake
from pianotrans.notation.printing.implied_elements import add_implied_elements
from pianotrans.notation.printing.layout import DEFAULT_STAFF_SIZE_MM, Layout
from pianotrans.notation.printing.rendering import Document
from pianotrans.runtime.errors import PianotransError

# The colour and the legend entry of each type. Labels alone suffice in monochrome.
_TYPE_STYLES = {
    "wrong": ("#D0112B", "F4 for F#4: wrong note"),
    "missed": ("#1660C4", "no C4: not played"),
    "extra": ("#9326B8", "+G4: extra note"),
    "rhythm": ("#C25A00", "rhythm"),
    "stop": ("#0B7A4B", "stop, restart"),
    "restart": ("#0B7A4B", "stop, restart"),
    "uncertain": ("#A88A5A", "?: perhaps too soft to hear, or misheard"),
}
# The colour of the labels and of the bar's tint, and the legend entry, of each status.
_STATUS_STYLES = {
    "still wrong": ("#D0112B", "still: wrong in the last take, and before"),
    "new": ("#B86E00", "new: wrong in the last take only"),
    "mended": ("#0B7A4B", "mended: right in the last take"),
    "not replayed": ("#666677", "not replayed since"),
}
_MAX_LABELS_PER_CHORD = 3
_LARGE_STAFF_SIZE_MM, _MAX_LARGE_STAFF_NOTES = 8.4, 160  # A short piece still fits on one page.
_CAPTION_SIZE = 320
_PAGE_ANCHOR = '<g class="page-margin"'
_TINT_OPACITY, _TINT_MARGIN = 0.13, 200  # Lengths in the SVG are in 0.01 mm.


class ScoreMark(NamedTuple):
    """A label at a note, which may be empty. With `colors_note`, the note gets its colour."""

    note_id: str
    color: str
    text: str
    colors_note: bool


def list_marks(take: MarkedTake, rows: Iterable[int], color: str | None = None) -> list[ScoreMark]:
    """Return the marks of the mistakes at `rows`. A displaced hand has one label."""
    mistakes, labels, rows = take.mistakes, list(take.mistakes.labels), list(rows)
    for passage in mistakes.passages:
        for rank, row in enumerate(np.intersect1d(mistakes.find_passage_rows(passage), rows)):
            labels[row] = "" if rank else passage.label
    marks = []
    for row in sorted(rows, key=lambda row: bool(mistakes.table["is_confident"][row])):
        mistake_type, is_confident = mistakes.table[["mistake_type", "is_confident"]][row].item()
        marks.append(
            ScoreMark(
                take.alignment.timeline.notes["id"][mistakes.score_indices[row]],
                color or _TYPE_STYLES[mistake_type if is_confident else "uncertain"][0],
                labels[row] + "?" * bool(labels[row] and not is_confident),
                mistake_type in ("wrong", "missed", "rhythm"),
            )
        )
    return marks


def render_mistake_pages(
    musicxml: str, take: MarkedTake, title: str, captions: Sequence[str], width_mm: float | None
) -> Iterator[str]:
    """Yield each page as SVG. The notes of `musicxml` must have the ids of the take's score."""
    marks = list_marks(take, range(len(take.mistakes.table)))
    layout = _make_layout(musicxml, title, width_mm)
    pages = _render_pages(musicxml, marks, layout)
    yield _add_legend(next(pages), layout, captions, _TYPE_STYLES.values(), marks)
    yield from pages


def render_progress_pages(
    musicxml: str,
    takes: Sequence[MarkedTake],
    progress: dict[BarKey, BarProgress],
    title: str,
    captions: Sequence[str],
    width_mm: float | None,
) -> Iterator[str]:
    """Yield each page as SVG, with each bar's last mistakes labelled, and tinted by its status."""
    marks: list[ScoreMark] = []
    for key, (status, take_index) in progress.items():
        take, color = takes[take_index], _STATUS_STYLES[status][0]
        first, *others = list_marks(take, take.find_bar_mistakes(key), color)
        if status == "mended":
            marks.append(first._replace(text=f"{status}: {first.text}", colors_note=False))
            marks += [mark._replace(text="", colors_note=False) for mark in others]
        else:
            prefix = {"still wrong": "still: ", "new": "new: "}.get(status, "")
            marks += [first._replace(text=prefix + first.text), *others]
    layout = _make_layout(musicxml, title, width_mm)
    for index, page in enumerate(_render_pages(musicxml, marks, layout)):
        page = _tint_measures(page, [color for color, _ in _STATUS_STYLES.values()])
        yield page if index else _add_legend(page, layout, captions, _STATUS_STYLES.values(), marks)


def _make_layout(musicxml: str, title: str, width_mm: float | None) -> Layout:
    is_large = width_mm is None and musicxml.count("</note>") <= _MAX_LARGE_STAFF_NOTES
    staff_size_mm = _LARGE_STAFF_SIZE_MM if is_large else DEFAULT_STAFF_SIZE_MM
    return Layout(title, staff_size_mm=staff_size_mm, width_mm=width_mm)


def _render_pages(musicxml: str, marks: Iterable[ScoreMark], layout: Layout) -> Iterator[str]:
    document = Document(mark_musicxml(musicxml, marks), layout)
    return (document.render_page(index, index + 1) for index in range(document.page_count))


def mark_musicxml(musicxml: str, marks: Iterable[ScoreMark]) -> str:
    """Colour and label the notes. Equal labels at one chord get a count."""
    root = etree.fromstring(musicxml, etree.XMLParser(resolve_entities=False))
    add_implied_elements(root)
    if len(root.findall("part")) == 1:  # A name would only indent the first system.
        etree.strip_elements(root, "part-name", "part-abbreviation")
    elements = {note.get("id"): note for note in root.iter("note")}
    labels: dict[etree._Element, Counter] = defaultdict(Counter)
    for note_id, color, text, colors_note in marks:
        if (note := elements.get(note_id)) is None:
            raise PianotransError("the score file has changed since the alignment; align again")
        if colors_note:
            note.set("color", color)
        if text:
            labels[_find_first_chord_note(note)][color, text] += 1
    for note, counts in labels.items():
        texts = [
            (c, f"{text} ×{n}" if n > 1 else text) for (c, text), n in reversed(counts.items())
        ]
        if len(texts) > _MAX_LABELS_PER_CHORD:
            color, text = texts[_MAX_LABELS_PER_CHORD - 1]
            texts[_MAX_LABELS_PER_CHORD - 1 :] = [(color, f"{text} …")]
        for color, text in texts:
            note.addprevious(_make_direction(text, color, note.findtext("staff", "1").strip()))
    return str(etree.tostring(root, encoding="unicode"))


def _find_first_chord_note(note: etree._Element) -> etree._Element:
    while note.find("chord") is not None:
        if (previous := next(note.itersiblings("note", preceding=True), None)) is None:
            break
        note = previous
    return note


def _make_direction(text: str, color: str, staff: str) -> etree._Element:
    direction = etree.Element("direction", placement="above" if staff == "1" else "below")
    style = {"color": color, "font-style": "normal", "font-weight": "bold"}
    etree.SubElement(etree.SubElement(direction, "direction-type"), "words", style).text = text
    etree.SubElement(direction, "staff").text = staff
    return direction


def _tint_measures(page: str, colors: Sequence[str]) -> str:
    """Put a rectangle under each measure that has a label in one of `colors`."""
    root = etree.fromstring(page.encode())
    for measure in root.iterfind(".//{*}g[@class='measure']"):
        used = {x.get(name) for x in measure.iter() for name in ("color", "fill")}
        lines = [x.get("d") for x in measure.iterfind("{*}g[@class='staff']/{*}path")]
        if lines and (color := next((x for x in colors if x in used), None)):
            points = np.array(re.findall(r"-?[\d.]+", " ".join(lines)), float).reshape(-1, 2)
            (x, y), (width, height) = points.min(axis=0), np.ptp(points, axis=0)
            box = {
                "x": x,
                "y": y - _TINT_MARGIN,
                "width": width,
                "height": height + 2 * _TINT_MARGIN,
            }
            style = f"fill:{color};fill-opacity:{_TINT_OPACITY};stroke:none"
            tag = etree.QName(etree.QName(measure).namespace, "rect")
            measure.insert(
                0, etree.Element(tag, {k: f"{v:.0f}" for k, v in box.items()}, style=style)
            )
    return str(etree.tostring(root, encoding="unicode"))


def _add_legend(
    page: str,
    layout: Layout,
    captions: Sequence[str],
    styles: Iterable[tuple[str, str]],
    marks: list[ScoreMark],
) -> str:
    """Write `captions` in the top margin, and the `styles` that `marks` use in the bottom one."""
    colors = {mark.color for mark in marks}
    entries = [(color, text) for color, text in dict.fromkeys(styles) if color in colors]
    spans = "".join(f'<tspan dx="300" fill="{color}">{text}</tspan>' for color, text in entries)
    width, height = (100 * length_mm for length_mm in layout.size_mm)
    lines = [(650 + 400 * index, escape(text), len(text)) for index, text in enumerate(captions)]
    lines.append((round(height) - 550, spans, sum(len(text) + 2 for _, text in entries)))
    legend = "".join(
        f'<text x="{width / 2:.0f}" y="{y}" text-anchor="middle" '
        f'font-size="{min(_CAPTION_SIZE, 1.9 * width / length):.0f}">{content}</text>'
        for y, content, length in lines
        if length
    )
    return page.replace(_PAGE_ANCHOR, legend + _PAGE_ANCHOR, 1)
