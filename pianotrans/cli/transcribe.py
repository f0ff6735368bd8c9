from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Context, Option

import pianotrans
from pianotrans.cli import hints, parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.outputs.file_kinds import FileKind
from pianotrans.pipeline.options import Options
from pianotrans.runtime.errors import PianotransError

_OUTPUT_HELP = (
    "Write .mid, .csv, .json, .txt (MAPS) or .lab (labels); sheet music as .pdf, .svg, .musicxml "
    "or .mxl; or .beats.csv. Can be repeated. [default: <stem>.transcribed.mid]"
)
_BPM_HELP = (
    "The MIDI file's tempo, or auto for bars and a tempo map that follow the playing. "
    "It moves the bar grid, never the times in seconds."
)
OUTPUT_KINDS = {".csv": FileKind.NOTE_TABLE, ".json": FileKind.NOTES_JSON}


def transcribe(
    context: Context,
    recording: shared.Recording,
    outputs: Annotated[list[Path], shared.make_output_option(_OUTPUT_HELP)] = [],
    plot: shared.Plot = None,
    report: shared.Report = None,
    start: shared.Start = Options.start,
    end: shared.End = None,
    decoder: shared.Decoder = Options.decoder,
    solver: shared.Solver = Options.solver,
    sensitivity: shared.Sensitivity = Options.sensitivity,
    tuning: shared.Tuning = None,
    piano: shared.Piano = None,
    adapt: shared.Adapt = Options.adapt,
    dynamics: shared.Dynamics = None,
    pedal: shared.Pedal = Options.pedal,
    bpm: Annotated[str, Option(metavar="N|auto", help=_BPM_HELP)] = f"{DEFAULT_BPM:g}",
    time_signature: hints.TimeSignature = None,
    tempo: hints.Tempo = None,
    key: hints.Key = None,
    upbeat_beats: hints.UpbeatBeats = None,
    min_note_value: hints.MinNoteValue = None,
    beats: hints.Beats = None,
    steady: hints.Steady = False,
    swing: hints.Swing = None,
    as_json: shared.AsJson = False,
) -> None:
    """Turn a piano recording into MIDI or sheet music."""
    from pianotrans.analysis.piano_presence import has_little_piano
    from pianotrans.api.performance import save_performance
    from pianotrans.api.saving import (
        PERFORMANCE_ENCODERS,
        SCORE_SUFFIXES,
        check_bpm,
        encode_signed_json,
    )

    default_output = None if outputs or as_json else Path(f"{recording.stem}.transcribed.mid")
    shared.check_outputs(
        outputs,
        [recording, piano, beats],
        plot,
        report,
        suffixes=[*PERFORMANCE_ENCODERS, *SCORE_SUFFIXES],
        kinds=OUTPUT_KINDS,
        default_output=default_output,
    )
    midi_tempo: float | str = bpm
    with suppress(ValueError):
        midi_tempo = float(bpm)
    check_bpm(midi_tempo)
    given = {name: x for name in hints.NAMES if (x := context.params[name]) is not None}
    notation_options = None
    if names := [name for name in given if name != "steady" or steady]:
        from pianotrans.api.notation import NotationOptions

        notation_options = NotationOptions(**given)
        if bpm != "auto" and not any(
            str(x).lower().endswith(tuple(SCORE_SUFFIXES)) for x in outputs
        ):
            raise PianotransError(
                f"--{names[0].replace('_', '-')} needs sheet music or beats among the outputs, "
                "or --bpm auto"
            )
    options = shared.get_options(
        context, "recording", "outputs", "plot", "report", "bpm", "as_json", *hints.NAMES
    )
    with ProgressBar() as progress:
        result = pianotrans.transcribe(recording, **options, progress=progress)
        notation = save_performance(
            result,
            outputs,
            midi_tempo,
            default_path=default_output,
            options=notation_options,
            progress=progress,
        )
        if plot:
            progress("Drawing", 0, None)
            result.plot(plot)
        if report:
            pianotrans.write_report(result, report, bpm=midi_tempo, progress=progress)
    if as_json:
        print(encode_signed_json(result).decode(), end="")
    written = shared.format_written_paths(*outputs, default_output, plot, report)
    print_message(f"{recording}: {result.summary()}{written}")
    if has_little_piano(result):
        print_message(f"{recording}: heard little or no piano")
    if notation:
        hints.print_assumptions(notation)
