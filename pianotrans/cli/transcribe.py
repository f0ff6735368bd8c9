from contextlib import suppress
from pathlib import Path
from typing import Any

from click import command, option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.notate import print_assumptions
from pianotrans.cli.terminal import ProgressBar, print_message
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.outputs.file_kinds import FileKind

_OUTPUT_HELP = (
    "Write .mid, .csv, .json, .txt (MAPS) or .lab (labels); sheet music as .pdf, .svg, .musicxml "
    "or .mxl; or .beats.csv. Can be repeated. [default: <stem>.transcribed.mid]"
)
_BPM_HELP = (
    "The MIDI file's tempo, or auto for bars and a tempo map that follow the playing. "
    "It moves the bar grid, never the times in seconds."
)
_OUTPUT_KINDS = {".csv": FileKind.NOTE_TABLE, ".json": FileKind.NOTES_JSON}


@command
@shared.recording_argument
@shared.make_outputs_option(_OUTPUT_HELP)
@shared.plot_option
@shared.report_option
@shared.add_transcription_options
@option("--bpm", metavar="N|auto", default=f"{DEFAULT_BPM:g}", help=_BPM_HELP)
@shared.json_option
def transcribe(
    recording: Path,
    outputs: tuple[Path, ...],
    plot: Path | None,
    report: Path | None,
    bpm: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Turn a piano recording into MIDI or sheet music."""
    from pianotrans.analysis.piano_presence import has_little_piano
    from pianotrans.api.saving import (
        PERFORMANCE_ENCODERS,
        SCORE_SUFFIXES,
        check_bpm,
        encode_signed_json,
        save_performance,
    )

    default_output = None if outputs or as_json else Path(f"{recording.stem}.transcribed.mid")
    shared.check_outputs(
        outputs,
        [recording, options["piano"]],
        plot,
        report,
        suffixes=[*PERFORMANCE_ENCODERS, *SCORE_SUFFIXES],
        kinds=_OUTPUT_KINDS,
        default_output=default_output,
    )
    tempo: float | str = bpm
    with suppress(ValueError):
        tempo = float(bpm)
    check_bpm(tempo)
    with ProgressBar() as progress:
        result = pianotrans.transcribe(recording, **options, progress=progress)
        notation = save_performance(
            result, outputs, tempo, default_path=default_output, progress=progress
        )
        if plot:
            progress("Drawing", 0, None)
            result.plot(plot)
        if report:
            pianotrans.write_report(result, report, progress=progress)
    if as_json:
        print(encode_signed_json(result).decode(), end="")
    written = shared.format_written_paths(*outputs, default_output, plot, report)
    print_message(f"{recording}: {result.summary()}{written}")
    if has_little_piano(result):
        print_message(f"{recording}: heard little or no piano")
    if notation:
        print_assumptions(notation, set())
