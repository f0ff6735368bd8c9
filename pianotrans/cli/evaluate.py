import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.terminal import ProgressBar, print_table
from pianotrans.pipeline.options import Options
from pianotrans.runtime.errors import PianotransError

if TYPE_CHECKING:
    from pianotrans.api.pair_evaluation import EvaluationResult

_TRUTH_HELP = "MIDI, MAPS text, CSV, JSON or match, or a directory of them."
_RESULT_HELP = "The transcription, in any of those formats, or a directory."


def evaluate(
    truth: Annotated[Path, shared.make_path_argument("TRUTH", _TRUTH_HELP)],
    result: Annotated[Path, shared.make_path_argument("RESULT", _RESULT_HELP)],
    start: shared.Start = Options.start,
    end: shared.End = None,
    plot: shared.Plot = None,
    as_json: shared.AsJson = False,
) -> None:
    """Score a transcription against the truth."""
    shared.check_outputs([], [truth, result], plot)
    has_directories = truth.is_dir() and result.is_dir()
    if plot and has_directories:
        raise PianotransError(f"--plot needs two note files, but {truth} is a directory")
    with ProgressBar() as progress:
        scores = pianotrans.evaluate(truth, result, start=start, end=end, progress=progress)
    if plot:
        scores.plot(plot)
    if as_json:
        print(json.dumps(scores.as_dict()))
    elif has_directories:
        _print_file_scores(scores.as_dict())
    else:
        _print_pair_scores(scores)


def _print_file_scores(scores: dict) -> None:
    names = [name for name in scores if name.endswith("_f1") and scores[name] is not None]
    header = ["File", *(f"{name.removesuffix('_f1').capitalize()} F1" for name in names)]
    rows: list[dict] = [*scores["files"], scores | {"file": f"Mean of {len(scores['files'])}"}]
    names.append("onset_f1_aligned")
    print_table(
        [*header, "Onset F1 without lag"],
        ([row["file"], *(_format_percent(row[name]) for name in names)] for row in rows),
    )


def _print_pair_scores(scores: "EvaluationResult") -> None:
    from pianotrans.analysis.evaluation import MAX_LAG_SEC  # Deferred, since it imports NumPy.

    print(f"{len(scores.truth.notes)} true notes, {len(scores.result.notes)} transcribed")
    header = ["", "Precision", "Recall", "F1"]
    rows = [[metric.capitalize(), *map(_format_percent, raw)] for metric, raw in scores.raw.items()]
    if scores.lag_sec is None:
        print(f"No lag of up to {MAX_LAG_SEC:g} s was found")
    else:
        header.append(f"F1 without the lag of {round(1000 * scores.lag_sec)} ms")
        for row, aligned in zip(rows, scores.aligned.values(), strict=True):
            row.append(_format_percent(aligned.f1))
    print_table(header, rows)


def _format_percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}"
