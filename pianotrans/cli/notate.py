from pathlib import Path
from typing import Annotated

from typer import Context, Option

import pianotrans
from pianotrans.cli import hints, parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message

_OUTPUT_HELP = (
    "Write .pdf, .svg, .musicxml, .mxl, .beats.csv, .chords.csv or .mid. Can be repeated."
)


def notate(
    context: Context,
    source: Annotated[
        Path, shared.make_path_argument("IN", "A recording, or notes such as a MIDI file.")
    ],
    outputs: Annotated[list[Path], shared.make_output_option(_OUTPUT_HELP)],
    time_signature: hints.TimeSignature = None,
    tempo: hints.Tempo = None,
    key: hints.Key = None,
    upbeat_beats: hints.UpbeatBeats = None,
    min_note_value: hints.MinNoteValue = None,
    beats: hints.Beats = None,
    steady: hints.Steady = False,
    swing: hints.Swing = None,
    start: shared.Start = 0.0,
    end: shared.End = None,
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

    shared.check_outputs(outputs, [source, beats], suffixes=NOTATION_ENCODERS)
    options = shared.get_options(context, "source", "outputs")
    with ProgressBar() as progress:
        notation = pianotrans.notate(source, **options, progress=progress)
        notation.save(*outputs, progress=progress)
    print_message(f"{source}: {notation.summary()}{shared.format_written_paths(*outputs)}")
    hints.print_assumptions(notation)
