"""The scores of one job against its truth."""

import re
from collections.abc import Iterator

import numpy as np

from pianotrans.analysis.evaluation import match_notes
from pianotrans.api.pair_evaluation import add_midi_scores, compare_performances
from pianotrans.api.performance import Performance, load
from pianotrans.api.transcription import transcribe
from pianotrans.batch.jobs import Job
from pianotrans.datasets.recordings import has_same_text_columns
from pianotrans.music.notes import Notes
from pianotrans.pipeline.options import Options
from pianotrans.runtime.errors import collect_warnings, emit_warning

# Under other options, one decoder repeats over 95% of its onsets this closely. Truth has under 30%.
_SAME_ONSET_TOLERANCE_SEC = 0.004
_MIN_SAME_ONSET_SHARE = 0.6
_OWN_TEXT_LAYOUT = rb"OnsetTime\tOffsetTime\tMidiPitch\n(\d+\.\d{6}\t\d+\.\d{6}\t\d+\n)+"


def compute_scores(job: Job, performance: Performance | None, thread_count: int) -> dict | None:
    """Score the MIDI file as it was written, or return None if there is no truth.

    Args:
        performance: The transcription, or None if an earlier run wrote the MIDI file.
    """
    if not job.item.truths:
        return None
    result, options = load(job.midi_path), job.settings.options

    def is_own_text(notes: Notes) -> bool:
        transcriptions = _iter_transcriptions(job, performance, result, notes, thread_count)
        return any(has_same_text_columns(notes, own.notes) for own in transcriptions)

    sequence = job.item.load_truth(is_own_text)
    if sequence is None:
        return None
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


def _iter_transcriptions(
    job: Job, performance: Performance | None, result: Performance, notes: Notes, thread_count: int
) -> Iterator[Performance]:
    """Yield the transcriptions that text with `notes` may be a copy of.

    Those are with the batch's options and with the defaults. Each costs a run of the transcriber,
    so it is computed only for text that resembles its output.
    """
    options = job.settings.options
    if performance is not None:
        yield performance
    missing = [] if performance is not None else [options]
    missing += [Options()] if options != Options() else []
    if missing and _resembles_transcription(job, result, notes):
        for missing_options in missing:
            with collect_warnings():  # The job has reported them already.
                own = transcribe(job.item.audio, threads=thread_count, **vars(missing_options))
            yield own


def _resembles_transcription(job: Job, result: Performance, notes: Notes) -> bool:
    if job.settings.options.decoder != Options.decoder:  # Decoders differ in their onset times.
        texts = (path.read_bytes() for path in job.item.truths if path.suffix.lower() == ".txt")
        if any(re.fullmatch(_OWN_TEXT_LAYOUT, text) for text in texts):
            return True
    matches = match_notes(notes, result.notes, tolerance_sec=_SAME_ONSET_TOLERANCE_SEC)
    return matches.shape[1] >= _MIN_SAME_ONSET_SHARE * len(result.notes)
