from pathlib import Path

from click import BadParameter, argument, command, option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message, print_table
from pianotrans.outputs.file_kinds import FileKind


@command
@argument(
    "paths",
    type=shared.PATH,
    nargs=-1,
    required=True,
    metavar="SCORE AUDIO...",
    help="The score, as MusicXML (also .mxl) or MIDI, then recordings or their MIDI files.",
)
@shared.make_outputs_option("Write .csv, .bars.csv, .beats.csv or .notes.csv.")
@option("--no-score", is_flag=True, help="Omit SCORE, and align with the first performance.")
@shared.plot_option
@shared.tuning_option
def compare(
    paths: tuple[Path, ...],
    outputs: tuple[Path, ...],
    no_score: bool,
    plot: Path | None,
    tuning: float | None,
) -> None:
    """Compare several performances of one piece, bar by bar."""
    from pianotrans.api.comparison import COMPARISON_ENCODERS

    score, performances = (None, paths) if no_score else (paths[0], paths[1:])
    if not performances:
        raise BadParameter("expected a score and at least one performance")
    kinds = {".csv": FileKind.COMPARISON_TABLE, ".notes.csv": FileKind.ALIGNMENT_TABLE}
    shared.check_outputs(outputs, paths, plot, suffixes=COMPARISON_ENCODERS, kinds=kinds)
    with ProgressBar() as progress:
        result = pianotrans.compare(performances, score, tuning=tuning, progress=progress)
    result.save(*outputs)
    if plot:
        result.plot(plot)
    rows = [
        [f"{x:.4g}" if isinstance(x, float) else x for x in row] for row in result.table.tolist()
    ]
    print_table(result.table.dtype.names or (), rows)
    print_message(result.summary())
