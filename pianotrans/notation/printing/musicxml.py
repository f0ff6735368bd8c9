"""MusicXML 3.1 for a list of measures: one part on a grand staff.

The text is written directly, because importing a score library takes longer than all of notation.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from html import escape

from pianotrans.notation.engraving.note_values import get_note_value
from pianotrans.notation.engraving.score import VOICE_COUNT, Mark, Measure, Notehead, Symbol
from pianotrans.notation.meter import TICKS_PER_QUARTER

_HEADER = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 3.1 Partwise//EN" \
"http://www.musicxml.org/dtds/partwise.dtd">
<score-partwise version="3.1">
<work><work-title>{title}</work-title></work>
<identification><encoding><software>pianotrans</software>\
<supports element="accidental" type="yes"/><supports element="beam" type="yes"/>\
</encoding></identification>
<part-list><score-part id="P1"><part-name print-object="no">Piano</part-name>\
<score-instrument id="P1-I1"><instrument-name>Piano</instrument-name></score-instrument>\
<midi-instrument id="P1-I1"><midi-channel>1</midi-channel><midi-program>1</midi-program>\
</midi-instrument></score-part></part-list>
<part id="P1">"""
_CONTAINER = """<?xml version="1.0" encoding="UTF-8"?>
<container><rootfiles><rootfile full-path="score.musicxml" \
media-type="application/vnd.recordare.musicxml+xml"/></rootfiles></container>
"""
_TYPE_NAMES = {0.5: "breve", 1: "whole", 2: "half", 4: "quarter", 8: "eighth", 32: "32nd"}
_ACCIDENTAL_NAMES = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
_CLEFS = {"treble": "<sign>G</sign><line>2</line>", "bass": "<sign>F</sign><line>4</line>"}
# The placement and the content of each kind of direction.
_DIRECTIONS = {
    "tempo": ("above", "<metronome>{beat_unit}<per-minute>{value}</per-minute></metronome>"),
    "dynamic": ("below", "<dynamics><{value}/></dynamics>"),
    "words": ("below", '<words font-style="italic">{value}</words>'),
    "pedal_start": ("below", '<pedal type="start" line="yes" sign="yes"/>'),
    "pedal_stop": ("below", '<pedal type="stop" line="yes"/>'),
    "octave_start": ("", '<octave-shift type="{value}" size="8" number="{staff}"/>'),
    "octave_stop": ("", '<octave-shift type="stop" size="8" number="{staff}"/>'),
}
_TRIPLET = (
    "<time-modification><actual-notes>3</actual-notes><normal-notes>2</normal-notes>"
    "<normal-type>{}</normal-type></time-modification>"
)
_ARPEGGIO = '<arpeggiate direction="up"/>'  # MuseScore 3 reports an error if it has no direction.
_INVALID_CHARACTERS = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def sanitize_title(title: str) -> str:
    """`title` with a space for each character that XML 1.0 cannot hold, and for line breaks."""
    return _INVALID_CHARACTERS.sub(" ", title).strip()


def encode_musicxml(measures: list[Measure], title: str) -> bytes:
    lines = [_HEADER.format(title=escape(sanitize_title(title), quote=False))]
    for index, measure in enumerate(measures):
        implicit = ' implicit="yes"' * bool(measure.first_offset)
        lines.append(f'<measure number="{measure.number}"{implicit}>')
        lines += _format_attributes(measure, measures[index - 1] if index else None)
        lines += _format_voices(measure)
        is_last = index == len(measures) - 1
        if is_last or measures[index + 1].key != measure.key:
            style = "light-heavy" if is_last else "light-light"
            lines.append(f'<barline location="right"><bar-style>{style}</bar-style></barline>')
        lines.append("</measure>")
    return "\n".join([*lines, "</part>", "</score-partwise>", ""]).encode()


def compress_musicxml(musicxml: bytes) -> bytes:
    """An .mxl archive. Its members have a fixed date, so equal scores give equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("mimetype"), "application/vnd.recordare.musicxml")
        for name, content in (("META-INF/container.xml", _CONTAINER), ("score.musicxml", musicxml)):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # type: ignore[arg-type]
    return buffer.getvalue()


def _get_type_name(denominator: float) -> str:
    return _TYPE_NAMES.get(denominator) or f"{denominator:g}th"


def _format_clef(mark: Mark) -> str:
    return f'<clef number="{mark.staff + 1}">{_CLEFS[mark.kind]}</clef>'


def _is_opening_clef(mark: Mark, measure: Measure) -> bool:
    return mark.kind in _CLEFS and mark.offset == measure.first_offset


def _format_attributes(measure: Measure, previous: Measure | None) -> list[str]:
    key, signature = measure.key, measure.time_signature
    elements = [] if previous else [f"<divisions>{TICKS_PER_QUARTER}</divisions>"]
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


def _format_voices(measure: Measure) -> Iterator[str]:
    """Marks go into their staff's first voice, and those on the closing bar line after its last."""
    bar_ticks = measure.time_signature.bar_ticks
    backup = f"<backup><duration>{bar_ticks - measure.first_offset}</duration></backup>"
    marks = [mark for mark in measure.marks if not _is_opening_clef(mark, measure)]
    marks.sort(key=lambda mark: mark.offset)
    for staff, voices in enumerate(measure.voices):
        pending = [mark for mark in marks if mark.staff == staff]
        for index, (voice, symbols) in enumerate(sorted(voices.items())):
            if staff or index:
                yield backup
            for symbol in symbols:
                while pending and pending[0].offset < symbol.value.offset + symbol.value.ticks:
                    yield _format_mark(pending.pop(0), measure, symbol.value.offset)
                for item in (*symbol.grace_notes, symbol):
                    is_slashed = len(symbol.grace_notes) == 1
                    yield from _format_symbol(item, staff, voice, is_slashed)
        yield from (_format_mark(mark, measure, bar_ticks) for mark in pending)


def _format_mark(mark: Mark, measure: Measure, position: int) -> str:
    """`position` is the offset at which the element stands in the file."""
    if mark.kind in _CLEFS:
        return f"<attributes>{_format_clef(mark)}</attributes>"
    beat_ticks = measure.time_signature.beat_ticks
    denominator, is_dotted = get_note_value(beat_ticks)
    beat_unit = f"<beat-unit>{_get_type_name(denominator)}</beat-unit>"
    beat_unit += "<beat-unit-dot/>" * is_dotted
    placement, template = _DIRECTIONS[mark.kind]
    content = template.format(value=mark.value, staff=mark.staff + 1, beat_unit=beat_unit)
    elements = [f"<direction-type>{content}</direction-type>"]
    if mark.offset != position:
        elements.append(f"<offset>{mark.offset - position}</offset>")
    elements.append(f"<staff>{mark.staff + 1}</staff>")
    if mark.kind == "tempo":
        elements.append(f'<sound tempo="{int(mark.value) * beat_ticks / TICKS_PER_QUARTER:g}"/>')
    attribute = f' placement="{placement}"' if placement else ""
    return f"<direction{attribute}>{''.join(elements)}</direction>"


def _format_symbol(symbol: Symbol, staff: int, voice: int, is_slashed: bool) -> Iterator[str]:
    """A <note> for each notehead. Staff 1 has the voices 1 and 2, and staff 2 has 5 and 6."""
    value = symbol.value
    ties = ["stop"] * symbol.stops_tie + ["start"] * symbol.starts_tie
    opening = '<note print-object="no">' if symbol.is_hidden else "<note>"
    timing = f"<duration>{value.ticks}</duration>"
    if not value.ticks:
        opening, timing = '<note><grace slash="yes"/>' if is_slashed else "<note><grace/>", ""
    timing += "".join(f'<tie type="{tie}"/>' for tie in ties)
    timing += f"<voice>{2 * VOICE_COUNT * staff + voice + 1}</voice>"
    if value.denominator:
        timing += f"<type>{_get_type_name(value.denominator)}</type>" + "<dot/>" * value.is_dotted
    layout = ""
    if span := value.triplet_span:
        layout = _TRIPLET.format(_get_type_name(8 * TICKS_PER_QUARTER / (span[1] - span[0])))
    if symbol.stem and symbol.noteheads and value.denominator > 1:
        layout += f"<stem>{symbol.stem}</stem>"
    layout += f"<staff>{staff + 1}</staff>"
    beams = "".join(f'<beam number="{n}">{beam}</beam>' for n, beam in enumerate(symbol.beams, 1))
    shared = "".join(f'<tied type="{tie}"/>' for tie in ties) + _ARPEGGIO * symbol.is_rolled
    heads: list[Notehead | None] = [*symbol.noteheads] or [None]
    for index, head in enumerate(heads):
        content, accidental = "<rest/>" if value.denominator else '<rest measure="yes"/>', ""
        if head:
            pitch = head.pitch
            alter = f"<alter>{pitch.alter}</alter>" if pitch.alter else ""
            content = (
                f"<pitch><step>{pitch.step}</step>{alter}<octave>{pitch.octave}</octave></pitch>"
            )
            if head.has_accidental:
                accidental = f"<accidental>{_ACCIDENTAL_NAMES[pitch.alter]}</accidental>"
        notations = shared + ("" if index else _format_chord_notations(symbol))
        notations += _format_trill(symbol) if index == len(heads) - 1 else ""
        yield (
            f"{opening}{'<chord/>' if index else ''}{content}{timing}{accidental}{layout}"
            f"{'' if index else beams}{notations and f'<notations>{notations}</notations>'}</note>"
        )


def _format_chord_notations(symbol: Symbol) -> str:
    value, text = symbol.value, "<articulations><staccato/></articulations>" * symbol.is_staccato
    if span := value.triplet_span:
        if value.offset == span[0]:
            is_beamed = bool(symbol.beams) and 3 * value.ticks == span[1] - span[0]
            is_shown = symbol.shows_triplet_number and not symbol.is_hidden
            bracket = "yes" if is_shown and not is_beamed else "no"
            number = "actual" if is_shown else "none"
            text += f'<tuplet type="start" bracket="{bracket}" show-number="{number}"/>'
        if value.offset + value.ticks == span[1]:
            text += '<tuplet type="stop"/>'
    return text


def _format_trill(symbol: Symbol) -> str:
    if not (trill := symbol.trill_pitch):
        return ""
    accidental = f"<accidental-mark>{_ACCIDENTAL_NAMES[trill.pitch.alter]}</accidental-mark>"
    return f"<ornaments><trill-mark/>{accidental * trill.has_accidental}</ornaments>"
