from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message, print_table
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.pipeline.options import Options

_CATEGORY_HELP = "Only MUS, ISOL, RAND or UCHO. Can be repeated."
_BPM_HELP = "The MIDI file's tempo. It moves the bar grid, never the times in seconds."
_SCORE_BY_HEADING = {
    "Onset": "onset_f1",
    "Onset, no lag": "onset_f1_aligned",
    "Offset": "offset_f1",
    "Velocity": "velocity_f1",
    "Frame": "frame_f1",
    "Pedal": "pedal_f1",
}


def batch(
    context: Context,
    directory: Annotated[
        Path, shared.make_path_argument("DIR", "Searched recursively for recordings.")
    ],
    output: Annotated[Path, shared.make_output_option("The output directory.")],
    instruments: Annotated[
        list[str],
        Option("--instrument", metavar="NAME", help="Only this MAPS piano. Can be repeated."),
    ] = [],
    categories: Annotated[
        list[str], Option("--category", metavar="NAME", help=_CATEGORY_HELP)
    ] = [],
    first: Annotated[
        float | None, Option(help="Only this many seconds of each file. The literature uses 30.")
    ] = None,
    score: Annotated[bool, Option(help="Compare with the truth beside each recording.")] = True,
    jobs: Annotated[int | None, Option("--jobs", "-j", help="Cores to use. [default: all]")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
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
    bpm: Annotated[float, Option(help=_BPM_HELP)] = DEFAULT_BPM,
) -> None:
    """Transcribe and score a directory, such as MAPS. The same command resumes a stopped run."""
    with ProgressBar() as progress:
        result = pianotrans.run_batch(
            directory,
            output,
            **shared.get_options(context, "directory", "output"),
            progress=progress,
            on_failure=lambda message: print_message(f"error: {message}"),
        )
    if result.summary:
        print("Mean F1 in per cent, with its 95% bootstrap interval")
        print_table(
            ["Piano", "Files", *_SCORE_BY_HEADING], map(_format_summary_row, result.summary)
        )
    failure_count = len(result.failures)
    print_message(
        f"{result.files - failure_count} of {result.files} files done "
        f"({result.resumed} of them earlier), {failure_count} failed; results are in {output}"
    )
    raise Exit(1 if failure_count else 0)


def _format_summary_row(row: dict) -> list[str]:
    cells = [f"{row['piano']} {row['category']}", str(row["files"])]
    for name in _SCORE_BY_HEADING.values():
        mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
        interval = "" if low is None else f" ({100 * low:.1f}-{100 * high:.1f})"
        cells.append("" if mean is None else f"{100 * mean:.1f}{interval}")
    return cells
