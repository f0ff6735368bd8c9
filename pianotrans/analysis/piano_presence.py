"""Whether a transcription suggests that its recording has little or no piano."""

import numpy as np

from pianotrans.music.sequence import NoteSequence

_MIN_NOTES_PER_MINUTE = 8  # Far fewer than in the slowest music.
# Other sounds give false notes that are both sparse and doubtful.
_MAX_FALSE_NOTES_PER_MINUTE, _MIN_MEDIAN_CONFIDENCE = 60, 0.8


def has_little_piano(transcription: NoteSequence) -> bool:
    notes = transcription.notes
    minutes = (transcription.end_sec - transcription.start_sec) / 60
    if len(notes) <= _MIN_NOTES_PER_MINUTE * minutes:
        return True
    is_doubtful = bool(np.median(notes["confidence"]) < _MIN_MEDIAN_CONFIDENCE)
    return is_doubtful and len(notes) < _MAX_FALSE_NOTES_PER_MINUTE * minutes
