"""Evaluation of one transcription against its truth."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pianotrans.analysis.evaluation import Evaluation, evaluate_sequences, match_notes
from pianotrans.api.performance import Performance, load
from pianotrans.formats.loading import MIDI_SUFFIXES
from pianotrans.outputs.signature import read_recording_id
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, emit_warning

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A result is partial if this share of the true onsets is more than the margin outside its span.
_MIN_UNCOVERED_SHARE = 0.05
_COVERAGE_MARGIN_SEC = 1.0


@dataclass(frozen=True, repr=False)
class EvaluationResult(Evaluation):
    """The scores, and the two performances that were compared."""

    truth: Performance
    result: Performance

    def __repr__(self) -> str:
        scores = ", ".join(f"{metric} {raw.f1:.3f}" for metric, raw in self.raw.items())
        return f"<EvaluationResult {self.result.title!r}: F1 of {scores}>"

    def _repr_html_(self) -> str:
        from pianotrans.plots import render_figure_html

        return render_figure_html(repr(self), self.plot())

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Draw a piano roll of correct, missed and false notes."""
        from pianotrans.plots import save_figure
        from pianotrans.plots.evaluation import draw_evaluation

        inputs = self.truth.inputs + self.result.inputs
        matches, onset_f1 = match_notes(self.truth.notes, self.result.notes), self.raw["onset"].f1
        return save_figure(
            lambda: draw_evaluation(self.truth, self.result, matches, onset_f1), path, inputs
        )


def compare_performances(truth: Performance, result: Performance) -> EvaluationResult:
    return EvaluationResult(**vars(evaluate_sequences(truth, result)), truth=truth, result=result)


def add_midi_scores(
    scores: EvaluationResult, truth_paths: Iterable[Path], start: float, end: float | None
) -> EvaluationResult:
    """Score velocity and pedal against a MIDI file in `truth_paths`, if the truth lacks both."""
    if scores.truth.notes["velocity"].any() or len(scores.truth.pedal):
        return scores
    for path in (path for path in truth_paths if path.suffix.lower() in MIDI_SUFFIXES):
        try:
            if read_recording_id(path) is not None:
                continue
            midi_scores = evaluate_sequences(load(path).select(start, end), scores.result)
        except PianotransError as error:
            emit_warning(f"{error}; the file is not used to score velocity and pedal")
            continue
        raw, aligned = midi_scores.raw | scores.raw, midi_scores.aligned | scores.aligned
        return replace(scores, raw=raw, aligned=aligned)
    return scores


def describe_coverage(scores: EvaluationResult) -> str | None:
    """Return the predicate of a warning if the result spans only a part of the truth."""
    if not len(scores.result.notes) or not len(scores.truth.notes):
        return None
    notes, true_onsets = scores.result.notes, scores.truth.notes["onset_sec"]
    first_sec, last_sec = (
        notes["onset_sec"].min(),
        (notes["onset_sec"] + notes["sounding_sec"]).max(),
    )
    shifted_onsets = true_onsets + (scores.lag_sec or 0)
    distances_sec = np.maximum(first_sec - shifted_onsets, shifted_onsets - last_sec)
    uncovered_count = np.count_nonzero(distances_sec > _COVERAGE_MARGIN_SEC)
    if uncovered_count < _MIN_UNCOVERED_SHARE * len(true_onsets):
        return None
    return (
        f"covers only part of the truth: its notes span {first_sec:.1f} to {last_sec:.1f} s, and "
        f"the {uncovered_count} of {len(true_onsets)} true notes outside that count as missed; "
        "set start and end (--start, --end) to score that part alone"
    )
