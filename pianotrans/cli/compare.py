from pathlib import Path
from typing import Annotated

from typer import BadParameter, Context, Option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.align import Part, Transpose
from pianotrans.cli.terminal import ProgressBar, print_message, print_table
from pianotrans.outputs.file_kinds import FileKind

_PATHS_HELP = "The score, as MusicXML (also .mxl) or MIDI, then recordings or their MIDI files."
_OUTPUT_HELP = (
    "Write .csv, .bars.csv, .beats.csv, .notes.csv, .mistakes.csv, .counts.csv, .progress.csv, or "
    ".pdf (the score with the progress marked). Can be repeated."
)


def compare(
    context: Context,
    paths: Annotated[list[Path], shared.make_path_argument("SCORE AUDIO...", _PATHS_HELP)],
    outputs: Annotated[list[Path], shared.make_output_option(_OUTPUT_HELP)] = [],
    no_score: Annotated[
        bool, Option("--no-score", help="Omit SCORE, and align with the first performance.")
    ] = False,
    plot: shared.Plot = None,
    part: Part = None,
    transpose: Transpose = None,
    tracks: shared.Tracks = None,
    tuning: shared.Tuning = None,
) -> None:
    """Compare several performances of one piece, or a pupil's takes with the oldest first."""
    from pianotrans.api.alignment import check_markable_score
    from pianotrans.api.comparison import COMPARISON_ENCODERS

    score, performances = (None, paths) if no_score else (paths[0], paths[1:])
    if not performances:
        raise BadParameter("expected a score and at least one performance")
    kinds = {".csv": FileKind.COMPARISON_TABLE, ".notes.csv": FileKind.ALIGNMENT_TABLE}
    shared.check_outputs(outputs, paths, plot, suffixes=COMPARISON_ENCODERS, kinds=kinds)
    if any(path.suffix.lower() == ".pdf" for path in outputs):
        check_markable_score(score)
    options = shared.get_options(context, "paths", "outputs", "no_score", "plot")
    with ProgressBar() as progress:
        result = pianotrans.compare(performances, score, **options, progress=progress)
    result.save(*outputs)
    if plot:
        result.plot(plot)
    rows = [
        [f"{x:.4g}" if isinstance(x, float) else x for x in row] for row in result.table.tolist()
    ]
    print_table(result.table.dtype.names or (), rows)
    print_message(result.summary())
    for line in result.summarize_progress().splitlines():
        print_message(line)
