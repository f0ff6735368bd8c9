from pathlib import Path
from typing import Any

from click import argument, command, get_current_context, option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message, print_table
from pianotrans.music.tempo import DEFAULT_BPM

_SCORE_BY_HEADING = {
    "Onset": "onset_f1",
    "Onset, no lag": "onset_f1_aligned",
    "Offset": "offset_f1",
    "Velocity": "velocity_f1",
    "Frame": "frame_f1",
    "Pedal": "pedal_f1",
}


@command
@argument("directory", type=shared.PATH, metavar="DIR", help="Searched recursively for recordings.")
@shared.make_output_option("The output directory.", required=True)
@option(
    "--instrument",
    "instruments",
    metavar="NAME",
    multiple=True,
    help="Only this MAPS piano. Can be repeated.",
)
@option(
    "--category",
    "categories",
    metavar="NAME",
    multiple=True,
    help="Only MUS, ISOL, RAND or UCHO. Can be repeated.",
)
@option("--first", type=float, help="Only this many seconds of each file. The literature uses 30.")
@option("--score/--no-score", default=True, help="Compare with the truth beside each recording.")
@option("--jobs", "-j", type=int, help="Cores to use. [default: all]")
@option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@shared.add_transcription_options
@option(
    "--bpm",
    type=float,
    default=DEFAULT_BPM,
    help="The MIDI file's tempo. It moves the bar grid, never the times in seconds.",
)
def batch(directory: Path, output: Path, **options: Any) -> None:
    """Transcribe and score a directory, such as MAPS. The same command resumes a stopped run."""
    with ProgressBar() as progress:
        result = pianotrans.run_batch(
            directory,
            output,
            **options,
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
    get_current_context().exit(1 if failure_count else 0)


def _format_summary_row(row: dict) -> list[str]:
    cells = [f"{row['piano']} {row['category']}", str(row["files"])]
    for name in _SCORE_BY_HEADING.values():
        mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
        interval = "" if low is None else f" ({100 * low:.1f}-{100 * high:.1f})"
        cells.append("" if mean is None else f"{100 * mean:.1f}{interval}")
    return cells
