"""Scores of a transcription against the truth, by mir_eval's definitions.

Onsets match within 50 ms. Offsets match within 50 ms or a fifth of the true duration, and are ends
of sound: the pedal extends notes on both sides. Frames are 10 ms long. Pedal presses match like
notes with offsets, but with 200 ms in place of 50 ms.
"""

from pianotrans.analysis.evaluation.lag import MAX_LAG_SEC, estimate_lag
from pianotrans.analysis.evaluation.matching import match_notes
from pianotrans.analysis.evaluation.metrics import (
    METRICS,
    SCORE_NAMES,
    Evaluation,
    MetricScores,
    compute_metric_scores,
    evaluate_sequences,
)

__all__ = [
    "MAX_LAG_SEC",
    "METRICS",
    "SCORE_NAMES",
    "Evaluation",
    "MetricScores",
    "compute_metric_scores",
    "estimate_lag",
    "evaluate_sequences",
    "match_notes",
]
