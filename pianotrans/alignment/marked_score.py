"""The pages of the user's own score, with the mistakes coloured and labelled."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from html import escape

from lxml import etree

from pianotrans.alignment.mistake_text import format_mistake_counts
from pianotrans.alignment.mistakes import Mistakes
from pianotrans.alignment.unfolding import UnfoldedScore
from pianotrans.notation.printing.implied_elements import add_implied_elements
from pianotrans.notation.printing.rendering import PAGE_HEIGHT_MM, render_musicxml

# The colour, the label and the legend entry of each type. Labels alone suffice in monochrome.
_STYLES = {
    "wrong": ("#D0112B", "{performed} for {written}", "F4 for F#4: wrong note"),
    "missed": ("#1660C4", "no {written}", "no C4: not played"),
    "extra": ("#9326B8", "+{performed}", "+G4: extra note"),
    "stop": ("#0B7A4B", "stop", "stop, restart"),
    "restart": ("#0B7A4B", "restart", ""),
}
_UNCERTAIN_COLOR, _UNCERTAIN_LEGEND = "#A88A5A", "?: perhaps too soft to hear, or misheard"
_MAX_LABELS_PER_CHORD = 3
_PAGE_ANCHOR = '<g class="page-margin"'


def render_marked_pages(
    musicxml: str, timeline: UnfoldedScore, mistakes: Mistakes, title: str
) -> Iterator[str]:
    """Yield each page as SVG. The notes of `musicxml` must have the ids of `timeline`."""
    pages = render_musicxml(mark_musicxml(musicxml, timeline, mistakes), title)
    legend = _format_legend(format_mistake_counts(mistakes.table))
    yield next(pages).replace(_PAGE_ANCHOR, legend + _PAGE_ANCHOR, 1)
    yield from pages


def mark_musicxml(musicxml: str, timeline: UnfoldedScore, mistakes: Mistakes) -> str:
    """Colour each wrong or missed note, and label each mistake. Repeated ones get a count."""
    root = etree.fromstring(musicxml, etree.XMLParser(resolve_entities=False))
    add_implied_elements(root)
    if len(root.findall("part")) == 1:  # A name would only indent the first system.
        etree.strip_elements(root, "part-name", "part-abbreviation")
    elements = {note.get("id"): note for note in root.iter("note")}
    labels: dict[etree._Element, Counter] = defaultdict(Counter)
    marks = zip(mistakes.table, timeline.notes["id"][mistakes.score_indices], strict=True)
    for mistake, note_id in sorted(marks, key=lambda mark: bool(mark[0]["is_confident"])):
        color, template, _ = _STYLES[mistake["mistake_type"]]
        text = template.format(
            written=mistake["score_note_name"], performed=mistake["performed_note_name"]
        )
        if not mistake["is_confident"]:
            color, text = _UNCERTAIN_COLOR, f"{text}?"
        note = elements[note_id]
        if mistake["score_note_name"]:
            note.set("color", color)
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


def _format_legend(summary: str) -> str:
    """Return SVG text for the bottom margin. Its unit of length is 0.01 mm."""
    entries = [(color, legend) for color, _, legend in _STYLES.values() if legend]
    entries.append((_UNCERTAIN_COLOR, _UNCERTAIN_LEGEND))
    spans = "".join(f'<tspan dx="400" fill="{color}">{text}</tspan>' for color, text in entries)
    bottom = 100 * PAGE_HEIGHT_MM
    return (
        f'<text x="10500" y="1000" text-anchor="middle" font-size="320">{escape(summary)}</text>'
        f'<text x="1100" y="{bottom - 650}" font-size="300">{spans}</text>'
    )
