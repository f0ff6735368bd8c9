from pathlib import Path
from typing import Any

from click import argument, command

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_message
from pianotrans.outputs.file_kinds import FileKind
from pianotrans.outputs.writing import write_default_output

_OUTPUT_HELP = (
    "Write .csv (notes), .bars.csv, .beats.csv, .extra.csv, .mistakes.csv, .pdf (the score with "
    "the mistakes marked), .match, or .mid with a tempo map. Can be repeated. "
    "[default: <stem>.aligned.csv]"
)


@command
@argument("performance", type=shared.PATH, metavar="AUDIO", help="A recording, or its MIDI file.")
@argument("score", type=shared.PATH, help="MusicXML (also .mxl) or MIDI.")
@shared.make_outputs_option(_OUTPUT_HELP)
@shared.plot_option
@shared.report_option
@shared.start_option
@shared.end_option
@shared.tuning_option
@shared.piano_option
def align(
    performance: Path,
    score: Path,
    outputs: tuple[Path, ...],
    plot: Path | None,
    report: Path | None,
    **options: Any,
) -> None:
    """Pair each note of a score with the note that was played, and name the mistakes."""
    from pianotrans.api.alignment import ALIGNMENT_ENCODERS, check_markable_score

    default_output = None if outputs else Path(f"{performance.stem}.aligned.csv")
    shared.check_outputs(
        outputs,
        [performance, score, options["piano"]],
        plot,
        report,
        suffixes=ALIGNMENT_ENCODERS,
        kinds={".csv": FileKind.ALIGNMENT_TABLE},
        default_output=default_output,
    )
    if any(path.suffix.lower() == ".pdf" for path in outputs):
        check_markable_score(score)
    with ProgressBar() as progress:
        result = pianotrans.align(performance, score, **options, progress=progress)
        result.save(*outputs)
        if default_output:  # CSV has no signature, so an existing file that differs is kept.
            content = ALIGNMENT_ENCODERS[".csv"](result)
            write_default_output(default_output, content, is_own=lambda path: False)
        if plot:
            result.plot(plot)
        if report:
            pianotrans.write_report(result, report, progress=progress)
    written = shared.format_written_paths(*outputs, default_output, plot, report)
    print_message(f"{performance}: {result.summary()}{written}")
    for line in result.summarize_mistakes().splitlines():
        print_message(line)
