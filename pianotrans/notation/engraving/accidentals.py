"""Accidentals. Renderers draw only those that the file states."""

from pianotrans.notation.engraving.score import Measure, Symbol

_STEPS_BY_FIFTHS = "FCGDAEB"


def list_signature_alters(fifths: int) -> dict[str, int]:
    """The alteration of each letter under the key signature with `fifths` sharps."""
    return {step: (fifths + 6 - index) // 7 for index, step in enumerate(_STEPS_BY_FIFTHS)}


def add_accidentals(measures: list[Measure]) -> None:
    """An accidental holds for its staff and octave until the bar line.

    A note that returns to the key signature in the next measure gets a courtesy accidental.
    """
    for staff in range(len(measures[0].voices)):
        previous: dict[tuple[str, int], int] = {}
        for measure in measures:
            signature = list_signature_alters(measure.key.fifths)
            current: dict[tuple[str, int], int] = {}
            tied: dict[tuple[str, int], int] = {}
            for symbol in _sort_symbols(measure, staff):
                lines = [(head.pitch.step, head.pitch.octave) for head in symbol.noteheads]
                for head, line in zip(symbol.noteheads, lines, strict=True):
                    alter = head.pitch.alter
                    if symbol.stops_tie:
                        tied[line] = alter
                        continue
                    in_effect = current.get(line, signature[line[0]])
                    expected = current.get(line, tied.get(line, previous.get(line, in_effect)))
                    head.has_accidental = (
                        not alter == in_effect == expected or lines.count(line) > 1
                    )
                    current[line] = alter
                for head in filter(None, (symbol.upper_auxiliary, symbol.lower_auxiliary)):
                    step, alter, octave = head.pitch
                    head.has_accidental = alter != current.get((step, octave), signature[step])
            previous = {
                line: alter for line, alter in current.items() if alter != signature[line[0]]
            }


def _sort_symbols(measure: Measure, staff: int) -> list[Symbol]:
    """The symbols of all voices in reading order, with grace notes before their beat."""
    symbols = [
        symbol
        for voice in measure.voices[staff].values()
        for main in voice
        for symbol in (*main.grace_notes, main)
    ]
    return sorted(symbols, key=lambda symbol: (symbol.value.offset, symbol.value.ticks > 0))
