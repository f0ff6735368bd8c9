"""The MusicXML `<note>` elements of a chord or a rest."""

from collections.abc import Iterator

from pianotrans.notation.engraving.note_values import NoteValue
from pianotrans.notation.engraving.score import VOICE_COUNT, Notehead, Symbol
from pianotrans.notation.engraving.signs import MORDENT, TRILL, TURN
from pianotrans.notation.meter import TICKS_PER_WHOLE

ACCIDENTAL_NAMES = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
_TYPE_NAMES = {0.5: "breve", 1: "whole", 2: "half", 4: "quarter", 8: "eighth", 32: "32nd"}
_TUPLET = (
    "<time-modification><actual-notes>{}</actual-notes><normal-notes>{}</normal-notes>"
    "<normal-type>{}</normal-type></time-modification>"
)
_SIGN_TAGS = {TRILL: "trill-mark", TURN: "turn", MORDENT: "mordent"}
ARPEGGIO = '<arpeggiate direction="up"/>'  # MuseScore 3 reports an error if it has no direction.


def get_type_name(denominator: float) -> str:
    return _TYPE_NAMES.get(denominator) or f"{denominator:g}th"


def compute_duration(value: NoteValue, tick_divisions: int) -> int:
    """In MusicXML's divisions. A quintuplet's or septuplet's `ticks` are rounded."""
    if value.tuplet_count == 3 or not value.tuplet_span:
        return value.ticks * tick_divisions
    return (value.tuplet_span[1] - value.tuplet_span[0]) * tick_divisions // value.tuplet_count


def format_symbol(
    symbol: Symbol, staff: int, voice: int, tick_divisions: int, is_slashed: bool
) -> Iterator[str]:
    """A <note> for each notehead. Staff 1 has the voices 1 and 2, and staff 2 has 5 and 6."""
    value = symbol.value
    ties = ["stop"] * symbol.stops_tie + ["start"] * symbol.starts_tie
    grace, timing = "", f"<duration>{compute_duration(value, tick_divisions)}</duration>"
    if not value.ticks:
        grace, timing = '<grace slash="yes"/>' if is_slashed else "<grace/>", ""
    timing += "".join(f'<tie type="{tie}"/>' for tie in ties)
    timing += f"<voice>{2 * VOICE_COUNT * staff + voice + 1}</voice>"
    if value.denominator:
        timing += f"<type>{get_type_name(value.denominator)}</type>" + "<dot/>" * value.is_dotted
    layout = ""
    if span := value.tuplet_span:
        normal_count = 2 if value.tuplet_count == 3 else 4
        normal_type = get_type_name(normal_count * TICKS_PER_WHOLE / (span[1] - span[0]))
        layout = _TUPLET.format(value.tuplet_count, normal_count, normal_type)
    if symbol.stem and symbol.noteheads and value.denominator > 1:
        layout += f"<stem>{symbol.stem}</stem>"
    layout += f"<staff>{staff + 1}</staff>"
    if not symbol.noteheads:
        opening = '<note print-object="no">' if symbol.is_hidden else "<note>"
        rest = "<rest/>" if value.denominator else '<rest measure="yes"/>'
        yield f"{opening}{rest}{timing}{layout}{_wrap(_format_notations(symbol, staff))}</note>"
    beams = "".join(f'<beam number="{n}">{beam}</beam>' for n, beam in enumerate(symbol.beams, 1))
    shared = "".join(f'<tied type="{tie}"/>' for tie in ties) + ARPEGGIO * symbol.is_rolled
    for index, head in enumerate(symbol.noteheads):
        step, alter, octave = head.pitch
        pitch = f"<step>{step}</step>{f'<alter>{alter}</alter>' if alter else ''}"
        accidental = f"<accidental>{ACCIDENTAL_NAMES[alter]}</accidental>" * head.has_accidental
        notations = shared + ("" if index else _format_notations(symbol, staff))
        if symbol.sign and head is symbol.noteheads[-1]:
            notations += _format_sign(symbol)
        yield (
            f'<note id="{head.id}">{grace}{"<chord/>" if index else ""}<pitch>{pitch}'
            f"<octave>{octave}</octave></pitch>{timing}{accidental}{layout}"
            f"{'' if index else beams}{_wrap(notations)}"
            f"{'' if index else ''.join(map(_format_name, symbol.noteheads[::-1]))}</note>"
        )


def _wrap(notations: str) -> str:
    return notations and f"<notations>{notations}</notations>"


def _format_name(head: Notehead) -> str:
    """Note names are lyrics, which every program displays."""
    if not head.name_line:
        return ""
    text = f"<syllabic>single</syllabic><text>{head.pitch.printed_name}</text>"
    return f'<lyric number="{head.name_line}">{text}</lyric>'


def _format_notations(symbol: Symbol, staff: int) -> str:
    """Those that a chord has once."""
    value, text = symbol.value, "<articulations><staccato/></articulations>" * symbol.is_staccato
    if symbol.has_fermata:
        text += f'<fermata type="{"inverted" if staff else "upright"}"/>'
    if span := value.tuplet_span:
        if value.offset == span[0]:
            is_even = value.tuplet_count > 3 or 3 * value.ticks == span[1] - span[0]
            is_shown = symbol.shows_tuplet_number and not symbol.is_hidden
            bracket = "yes" if is_shown and not (is_even and symbol.beams) else "no"
            number = "actual" if is_shown else "none"
            text += f'<tuplet type="start" bracket="{bracket}" show-number="{number}"/>'
        if value.offset + value.ticks == span[1]:
            text += '<tuplet type="stop"/>'
    return text


def _format_sign(symbol: Symbol) -> str:
    is_upper_mordent = symbol.sign == MORDENT and symbol.upper_auxiliary
    tag = "inverted-mordent" if is_upper_mordent else _SIGN_TAGS[symbol.sign]
    accidentals = "".join(
        f'<accidental-mark placement="{side}">'
        f"{ACCIDENTAL_NAMES[head.pitch.alter]}</accidental-mark>"
        for head, side in ((symbol.upper_auxiliary, "above"), (symbol.lower_auxiliary, "below"))
        if head and head.has_accidental
    )
    return f"<ornaments><{tag}/>{accidentals}</ornaments>"
