from pathlib import Path
from typing import Annotated

from typer import Context, Option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message
from pianotrans.outputs.file_kinds import FileKind
from pianotrans.outputs.writing import write_default_output
from pianotrans.pipeline.options import Options

_OUTPUT_HELP = (
    "Write .csv (notes), .bars.csv, .beats.csv, .extra.csv, .mistakes.csv, .pdf (the score with "
    "the mistakes marked), .match, or .mid with a tempo map. Can be repeated. "
    "[default: <stem>.aligned.csv]"
)
Part = Annotated[
    str | None,
    Option(metavar="NAME", help="The pianist's part, by name or number. [default: detected]"),
]
Transpose = Annotated[
    int | None,
    Option(
        metavar="N",
        help="The semitones by which the take lies above the score. [default: detected]",
    ),
]


def align(
    context: Context,
    performance: Annotated[
        Path, shared.make_path_argument("AUDIO", "A recording, or its MIDI file.")
    ],
    score: Annotated[Path, shared.make_path_argument("SCORE", "MusicXML (also .mxl) or MIDI.")],
    outputs: Annotated[list[Path], shared.make_output_option(_OUTPUT_HELP)] = [],
    plot: shared.Plot = None,
    report: shared.Report = None,
    part: Part = None,
    transpose: Transpose = None,
    tracks: shared.Tracks = None,
    start: shared.Start = Options.start,
    end: shared.End = None,
    tuning: shared.Tuning = None,
    piano: shared.Piano = None,
) -> None:
    """Pair each note of a score with the note that was played, and name the mistakes."""
    from pianotrans.api.alignment import ALIGNMENT_ENCODERS, check_markable_score

    default_output = None if outputs else Path(f"{performance.stem}.aligned.csv")
    shared.check_outputs(
        outputs,
        [performance, score, piano],
        plot,
        report,
        suffixes=ALIGNMENT_ENCODERS,
        kinds={".csv": FileKind.ALIGNMENT_TABLE},
        default_output=default_output,
    )
    if any(path.suffix.lower() == ".pdf" for path in outputs):
        check_markable_score(score)
    options = shared.get_options(context, "performance", "score", "outputs", "plot", "report")
    with ProgressBar() as progress:
        result = pianotrans.align(performance, score, **options, progress=progress)
        result.save(*outputs)
        if default_output:  # CSV has no signature, so an existing file that differs is kept.
            content = ALIGNMENT_ENCODERS[".csv"](result)
            write_default_output(default_output, content, is_unmodified_output=lambda path: False)
        if plot:
            result.plot(plot)
        if report:
            pianotrans.write_report(result, report, progress=progress)
    written = shared.format_written_paths(*outputs, default_output, plot, report)
    print_message(f"{performance}: {result.summary()}{written}")
    for line in (result.summarize_tempo(), *result.summarize_mistakes().splitlines()):
        print_message(line)
