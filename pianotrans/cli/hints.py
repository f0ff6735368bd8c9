"""The hints that `notate` and `transcribe` take, and the report of what was assumed."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pianotrans.cli.parameters import make_path_option
from pianotrans.cli.terminal import print_message

if TYPE_CHECKING:
    from pianotrans.api.notation import Notation

NAMES = "time_signature tempo key upbeat_beats min_note_value beats steady swing".split()
_ALTERNATIVE_COUNT = 2

TimeSignature = Annotated[
    str | None, Option(metavar="N/D", help="Such as 6/8, for the whole piece.")
]
Tempo = Annotated[
    float | None,
    Option(help="The rough tempo in beats a minute. In 6/8 a beat is a dotted quarter."),
]
Key = Annotated[str | None, Option(help="Such as 'F minor', for the whole piece.")]
UpbeatBeats = Annotated[
    float | None, Option(help="Beats from the first note to the first downbeat; 0 for none.")
]
MinNoteValue = Annotated[
    int | None, Option(help="The shortest value to write: 4, 8, 16 (a sixteenth), 32 or 64.")
]
Beats = Annotated[
    Path | None, make_path_option("Some or all beats: a table with time_sec, or Audacity labels.")
]
Steady = Annotated[bool, Option("--steady", help="The pulse does not vary.")]
Swing = Annotated[
    bool | None,
    Option("--swing/--no-swing", help="Whether the eighths are swung. [default: as heard]"),
]


def print_assumptions(notation: "Notation") -> None:
    """Print what was estimated, as the options of `notate` that would override it."""
    from pianotrans.music.spelling import parse_key
    from pianotrans.notation.engraving.transposition import transpose_key

    if notation.tempo is None:
        return
    played_key = transpose_key(parse_key(notation.key_signature), -notation.options.transpose)
    given_hints = {name for name in NAMES if getattr(notation.options, name) is not None}
    values = {
        "time_signature": notation.time_signature,
        "tempo": f"{notation.tempo:.0f}",
        "upbeat_beats": f"{notation.upbeat_beats:.3g}",
        "key": f'"{played_key.name}"',
    }
    options = _format_options({name: x for name, x in values.items() if name not in given_hints})
    options += " --swing" * (notation.is_swung and "swing" not in given_hints)
    if options:
        grid = " (the bars are the MIDI file's)" * notation.is_from_grid
        print_message(f"assumed: {options.strip()}{grid}")
        for alternative in notation.alternatives[:_ALTERNATIVE_COUNT]:
            print_message(f"or:      {_format_options(alternative)}")
        advice = "If the score looks wrong, give `pianotrans notate` the right value"
        if "tempo" not in given_hints:
            advice += "; doubling --tempo doubles the note values"
        print_message(f"{advice}.")


def _format_options(values: Mapping[str, object]) -> str:
    texts = {name: f"{x:g}" if isinstance(x, float) else x for name, x in values.items()}
    return " ".join(f"--{name.replace('_', '-')} {text}" for name, text in texts.items())
