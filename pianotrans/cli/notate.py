from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message

if TYPE_CHECKING:
    from pianotrans.api.notation import Notation

_OUTPUT_HELP = (
    "Write .pdf, .svg, .musicxml, .mxl, .beats.csv, .chords.csv or .mid. Can be repeated."
)


def notate(
    context: Context,
    source: Annotated[
        Path, shared.make_path_argument("IN", "A recording, or notes such as a MIDI file.")
    ],
    outputs: Annotated[list[Path], shared.make_output_option(_OUTPUT_HELP)],
    time_signature: Annotated[
        str | None, Option(metavar="N/D", help="Such as 6/8, for the whole piece.")
    ] = None,
    tempo: Annotated[
        float | None,
        Option(help="The rough tempo in beats a minute. In 6/8 a beat is a dotted quarter."),
    ] = None,
    key: Annotated[str | None, Option(help="Such as 'F minor', for the whole piece.")] = None,
    upbeat_beats: Annotated[
        float | None, Option(help="Beats from the first note to the first downbeat; 0 for none.")
    ] = None,
    min_note_value: Annotated[
        int | None, Option(help="The shortest value to write: 4, 8, 16 (a sixteenth), 32 or 64.")
    ] = None,
    title: Annotated[str | None, Option(help="[default: the stem of IN]")] = None,
    tracks: shared.Tracks = None,
    chords: Annotated[bool, Option("--chords", help="Print chord symbols.")] = False,
    lead_sheet: Annotated[
        bool, Option("--lead-sheet", help="Print only the melody, under chord symbols.")
    ] = False,
    transpose: Annotated[
        int, Option(metavar="N", help="Write the music N semitones higher, or lower if negative.")
    ] = 0,
    max_voices: Annotated[int, Option(help="Voices on each staff: 1 or 2.")] = 2,
    split: Annotated[
        str | None, Option(metavar="NOTE", help="The lowest note of the right hand, such as C4.")
    ] = None,
    note_names: Annotated[
        bool, Option("--note-names", help="Print each note's letter under its staff.")
    ] = False,
    staff_size: Annotated[
        float | None, Option(metavar="MM", help="The height of a staff, from 4 to 14 mm.")
    ] = None,
    page_size: Annotated[str, Option(metavar="SIZE", help="A4 or Letter.")] = "A4",
    composer: Annotated[str | None, Option(help="Printed under the title.")] = None,
    pedal: Annotated[bool, Option(help="Print pedal marks.")] = True,
    dynamics: Annotated[bool, Option(help="Print dynamics.")] = True,
) -> None:
    """Write a recording or a MIDI file as sheet music."""
    from pianotrans.api.notation import NOTATION_ENCODERS

    shared.check_outputs(outputs, [source], suffixes=NOTATION_ENCODERS)
    options = shared.get_options(context, "source", "outputs")
    with ProgressBar() as progress:
        notation = pianotrans.notate(source, **options, progress=progress)
        notation.save(*outputs, progress=progress)
    print_message(f"{source}: {notation.summary()}{shared.format_written_paths(*outputs)}")
    print_assumptions(notation, {name for name, value in options.items() if value is not None})


def print_assumptions(notation: "Notation", given_hints: set[str]) -> None:
    """Print what was estimated, as the options of `notate` that would override it."""
    from pianotrans.music.spelling import parse_key
    from pianotrans.notation.engraving.transposition import transpose_key

    if notation.tempo is None:
        return
    played_key = transpose_key(parse_key(notation.key_signature), -notation.options.transpose)
    values = {
        "time_signature": notation.time_signature,
        "tempo": f"{notation.tempo:.0f}",
        "upbeat_beats": f"{notation.upbeat_beats:.3g}",
        "key": f'"{played_key.name}"',
    }
    options = [f"--{n.replace('_', '-')} {x}" for n, x in values.items() if n not in given_hints]
    if options:
        grid = " (the bars are the MIDI file's)" * notation.is_from_grid
        print_message(f"assumed: {' '.join(options)}{grid}")
        advice = "If the score looks wrong, give `pianotrans notate` the right value"
        if "tempo" not in given_hints:
            advice += "; doubling --tempo doubles the note values"
        print_message(f"{advice}.")
