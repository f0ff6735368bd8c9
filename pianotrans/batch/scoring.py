"""The scores of one job against its truth."""

import numpy as np

from pianotrans.analysis.evaluation import match_notes
from pianotrans.api.pair_evaluation import add_midi_scores, compare_performances
from pianotrans.api.performance import Performance, load
from pianotrans.batch.jobs import Job
from pianotrans.runtime.errors import emit_warning


def compute_scores(job: Job) -> dict | None:
    """Score the MIDI file as it was written, or return None if there is no truth."""
    if (sequence := job.item.load_truth()) is None:
        return None
    result, options = load(job.midi_path), job.settings.options
    time_range = options.start, options.end
    truth, selected = (x.select(*time_range) for x in (Performance(**vars(sequence)), result))
    if not len(truth.notes) and not len(selected.notes):
        emit_warning(f"{job.item.audio}: not scored, as neither it nor its truth has notes")
        return None
    scores = add_midi_scores(compare_performances(truth, selected), job.item.truths, *time_range)
    true_notes, result_notes = scores.truth.notes, scores.result.notes
    groups = true_notes[match_notes(true_notes, result_notes)[0]], true_notes, result_notes
    by_pitch = [np.bincount(notes["pitch"], minlength=128).tolist() for notes in groups]
    return scores.as_dict() | {"true_notes": len(true_notes), "by_pitch": by_pitch}
