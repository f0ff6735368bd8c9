"""The name of each part, and whether it is for a keyboard."""

import re

from pianotrans.formats.musicxml.document import Element
from pianotrans.formats.musicxml.measures import PartMeasure
from pianotrans.music.score import Part

_KEYBOARD_PATTERN = re.compile(
    r"(?i)pian[oi]|\bpno\b|\bpf(te)?\b|[ck]lavi[ec]|keyb|harpsichord|cembalo|clavecin|org[ae]"
    r"|\b(right|left) hand|\b[rl]\.? ?h\b|фортепиано|ピアノ|钢琴|鋼琴|피아노"
)
_OTHER_TWO_STAFF_PATTERN = re.compile(r"(?i)\b(harpe?|harfe|arpa|marimba|choir|chorus)\b")
_PIANO_PROGRAMS = range(1, 9)


def read_parts(root: Element, parts: list[list[PartMeasure]]) -> tuple[Part, ...]:
    """Return a Part for each `<part>` of `root`.

    The keyboard parts are those with the strongest evidence: a keyboard's name, then two staves,
    then a piano's MIDI program, which many files state for every part.
    """
    definitions = {x.get("id"): x for x in root.iterfind("part-list/score-part")}
    names, evidence = [], []
    for index, (part, measures) in enumerate(zip(root.iterchildren("part"), parts, strict=True)):
        definition = definitions.get(part.get("id"), part.makeelement("score-part"))
        name, instrument, sound, program = (
            " ".join(definition.findtext(f".//{tag}", "").split())
            for tag in ("part-name", "instrument-name", "instrument-sound", "midi-program")
        )
        staves = {x.findtext("staff", "1") for m in measures for _, x in m.note_elements}
        is_named = bool(_KEYBOARD_PATTERN.search(name))
        has_two_staves = len(staves) > 1 and not _OTHER_TWO_STAFF_PATTERN.search(name)
        has_keyboard_sound = bool(_KEYBOARD_PATTERN.search(f"{instrument} {sound}"))
        has_piano_program = program.isdecimal() and int(program[:4]) in _PIANO_PROGRAMS
        names.append(name or instrument or f"part {index + 1}")
        evidence.append(
            (
                is_named or (has_two_staves and has_keyboard_sound),
                has_two_staves,
                has_keyboard_sound or has_piano_program,
            )
        )
    is_keyboard = next((x for x in zip(*evidence, strict=True) if any(x)), [True] * len(names))
    return tuple(map(Part, names, is_keyboard))
