"""MusicXML 3.1 for a list of measures: one part on one staff or two.

The text is written directly, because importing a score library takes longer than all of notation.
"""

import io
import math
import zipfile
from collections.abc import Iterator
from html import escape

from pianotrans.music.spelling import SpelledPitch
from pianotrans.notation.engraving.chord_qualities import ChordSymbol
from pianotrans.notation.engraving.note_values import get_note_value
from pianotrans.notation.engraving.score import Mark, Measure
from pianotrans.notation.meter import TICKS_PER_QUARTER
from pianotrans.notation.printing.layout import Layout, sanitize_title
from pianotrans.notation.printing.musicxml_notes import ARPEGGIO, format_symbol, get_type_name

_HEADER = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 3.1 Partwise//EN" \
"http://www.musicxml.org/dtds/partwise.dtd">
<score-partwise version="3.1">
<work><work-title>{title}</work-title></work>
<identification>{creator}<encoding><software>pianotrans</software>\
<supports element="accidental" type="yes"/><supports element="beam" type="yes"/>\
</encoding></identification>{defaults}
<part-list><score-part id="P1"><part-name print-object="no">Piano</part-name>\
<score-instrument id="P1-I1"><instrument-name>Piano</instrument-name></score-instrument>\
<midi-instrument id="P1-I1"><midi-channel>1</midi-channel><midi-program>1</midi-program>\
</midi-instrument></score-part></part-list>
<part id="P1">"""
_CONTAINER = """<?xml version="1.0" encoding="UTF-8"?>
<container><rootfiles><rootfile full-path="score.musicxml" \
media-type="application/vnd.recordare.musicxml+xml"/></rootfiles></container>
"""
_DEFAULTS = """
<defaults><scaling><millimeters>{staff_size_mm:g}</millimeters><tenths>40</tenths></scaling>\
<page-layout><page-height>{height:.1f}</page-height><page-width>{width:.1f}</page-width>\
<page-margins type="both"><left-margin>{margin:.1f}</left-margin><right-margin>{margin:.1f}\
</right-margin><top-margin>{margin:.1f}</top-margin><bottom-margin>{margin:.1f}</bottom-margin>\
</page-margins></page-layout></defaults>"""
_MARGIN_MM = 14
_DEFAULT_LAYOUT = Layout()
_CLEFS = {"treble": "<sign>G</sign><line>2</line>", "bass": "<sign>F</sign><line>4</line>"}
# The placement and the content of each kind of direction.
_DIRECTIONS = {
    "tempo": ("above", "<metronome>{beat_unit}<per-minute>{value}</per-minute></metronome>"),
    "style": ("above", '<words font-weight="bold" font-style="normal">{value}</words>'),
    "dynamic": ("below", "<dynamics><{value}/></dynamics>"),
    "words": ("below", '<words font-style="italic">{value}</words>'),
    "pedal_start": ("below", '<pedal type="start" line="yes" sign="yes"/>'),
    "pedal_stop": ("below", '<pedal type="stop" line="yes"/>'),
    "octave_start": ("", '<octave-shift type="{value}" size="8" number="{staff}"/>'),
    "octave_stop": ("", '<octave-shift type="stop" size="8" number="{staff}"/>'),
}


def encode_musicxml(
    measures: list[Measure],
    layout: Layout = _DEFAULT_LAYOUT,
    *,
    break_index: int | None = None,
    is_for_verovio: bool = False,
) -> bytes:
    """A new system starts at the measure `break_index`. Verovio gets arpeggios without arrows."""
    symbols = (x for m in measures for voices in m.voices for v in voices.values() for x in v)
    tick_divisions = math.lcm(*{symbol.value.tuplet_count for symbol in symbols} - {3})
    lines = [_format_header(layout, has_page_layout=not is_for_verovio)]
    for index, measure in enumerate(measures):
        implicit = ' implicit="yes"' * bool(measure.first_offset)
        lines.append(f'<measure number="{measure.number}"{implicit}>')
        lines += ['<print new-system="yes"/>'] * (index == break_index)
        lines += _format_attributes(measure, measures[index - 1] if index else None, tick_divisions)
        lines += _format_voices(measure, tick_divisions)
        is_last = index == len(measures) - 1
        if is_last or measures[index + 1].key != measure.key:
            style = "light-heavy" if is_last else "light-light"
            lines.append(f'<barline location="right"><bar-style>{style}</bar-style></barline>')
        lines.append("</measure>")
    text = "\n".join([*lines, "</part>", "</score-partwise>", ""])
    return (text.replace(ARPEGGIO, "<arpeggiate/>") if is_for_verovio else text).encode()


def compress_musicxml(musicxml: bytes) -> bytes:
    """An .mxl archive. Its members have a fixed date, so equal scores give equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("mimetype"), "application/vnd.recordare.musicxml")
        for name, content in (("META-INF/container.xml", _CONTAINER), ("score.musicxml", musicxml)):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # type: ignore[arg-type]
    return buffer.getvalue()


def _format_header(layout: Layout, has_page_layout: bool) -> str:
    title, composer = (
        escape(sanitize_title(x), quote=False) for x in (layout.title, layout.composer)
    )
    width, height, margin = (40 * x / layout.staff_size_mm for x in (*layout.size_mm, _MARGIN_MM))
    defaults = _DEFAULTS.format(
        staff_size_mm=layout.staff_size_mm, width=width, height=height, margin=margin
    )
    creator = composer and f'<creator type="composer">{composer}</creator>'
    return _HEADER.format(title=title, creator=creator, defaults=defaults * has_page_layout)


def _format_clef(mark: Mark) -> str:
    return f'<clef number="{mark.staff + 1}">{_CLEFS[mark.kind]}</clef>'


def _is_opening_clef(mark: Mark, measure: Measure) -> bool:
    return mark.kind in _CLEFS and mark.offset == measure.first_offset


def _format_attributes(
    measure: Measure, previous: Measure | None, tick_divisions: int
) -> list[str]:
    key, signature = measure.key, measure.time_signature
    elements = [] if previous else [f"<divisions>{TICKS_PER_QUARTER * tick_divisions}</divisions>"]
    if not previous or key != previous.key:
        mode = "minor" if key.is_minor else "major"
        elements.append(f"<key><fifths>{key.fifths}</fifths><mode>{mode}</mode></key>")
    if not previous or signature != previous.time_signature:
        beats = f"<beats>{signature.numerator}</beats>"
        elements.append(f"<time>{beats}<beat-type>{signature.denominator}</beat-type></time>")
    if not previous:
        elements.append(f"<staves>{len(measure.voices)}</staves>")
    elements += [_format_clef(mark) for mark in measure.marks if _is_opening_clef(mark, measure)]
    return [f"<attributes>{''.join(elements)}</attributes>"] if elements else []


def _format_voices(measure: Measure, tick_divisions: int) -> Iterator[str]:
    """Marks go into their staff's first voice, and those on the closing bar line after its last."""
    bar_ticks = measure.time_signature.bar_ticks
    length = (bar_ticks - measure.first_offset) * tick_divisions
    backup = f"<backup><duration>{length}</duration></backup>"
    marks = [mark for mark in measure.marks if not _is_opening_clef(mark, measure)]
    marks.sort(key=lambda mark: mark.offset)
    for staff, voices in enumerate(measure.voices):
        pending = [mark for mark in marks if mark.staff == staff]
        for index, (voice, symbols) in enumerate(sorted(voices.items())):
            if staff or index:
                yield backup
            for symbol in symbols:
                while pending and pending[0].offset < symbol.value.offset + symbol.value.ticks:
                    yield _format_mark(pending.pop(0), measure, symbol.value.offset, tick_divisions)
                for item in (*symbol.grace_notes, symbol):
                    is_slashed = len(symbol.grace_notes) == 1
                    yield from format_symbol(item, staff, voice, tick_divisions, is_slashed)
        yield from (_format_mark(mark, measure, bar_ticks, tick_divisions) for mark in pending)


def _format_mark(mark: Mark, measure: Measure, position: int, tick_divisions: int) -> str:
    """`position` is the offset at which the element stands in the file."""
    if mark.kind in _CLEFS:
        return f"<attributes>{_format_clef(mark)}</attributes>"
    distance = (mark.offset - position) * tick_divisions
    offset = f"<offset>{distance}</offset>" * bool(distance)
    if mark.chord:
        return f"<harmony>{_format_chord(mark.chord)}{offset}<staff>1</staff></harmony>"
    beat_ticks = measure.time_signature.beat_ticks
    denominator, is_dotted = get_note_value(beat_ticks)
    beat_unit = f"<beat-unit>{get_type_name(denominator)}</beat-unit>"
    beat_unit += "<beat-unit-dot/>" * is_dotted
    placement, template = _DIRECTIONS[mark.kind]
    content = template.format(value=mark.value, staff=mark.staff + 1, beat_unit=beat_unit)
    elements = [
        f"<direction-type>{content}</direction-type>{offset}<staff>{mark.staff + 1}</staff>"
    ]
    if mark.kind == "tempo":
        elements.append(f'<sound tempo="{int(mark.value) * beat_ticks / TICKS_PER_QUARTER:g}"/>')
    attribute = f' placement="{placement}"' if placement else ""
    return f"<direction{attribute}>{''.join(elements)}</direction>"


def _format_chord(chord: ChordSymbol) -> str:
    if not chord.quality:
        return '<root><root-step text="">C</root-step></root><kind text="N.C.">none</kind>'

    def format_note(tag: str, fifths: int) -> str:
        step, alter, _ = SpelledPitch.from_fifths(0, fifths)
        alteration = f"<{tag}-alter>{alter}</{tag}-alter>" * bool(alter)
        return f"<{tag}><{tag}-step>{step}</{tag}-step>{alteration}</{tag}>"

    kind = f'<kind text="{chord.quality.suffix}">{chord.quality.kind}</kind>'
    bass = format_note("bass", chord.bass) * (chord.bass != chord.root)
    return format_note("root", chord.root) + kind + bass
