import numpy as np

import pianotrans
from tests.synthesis import SAMPLES


def test_align_adds_weak_notes_and_does_not_shorten_the_others():
    path, options = SAMPLES / "schubert.wav", {"start": 1.5, "sensitivity": 0.3}
    transcribed = pianotrans.transcribe(path, **options).notes
    alignment = pianotrans.align(path, SAMPLES / "schubert.mxl", **options)
    aligned = alignment.performance.notes
    is_common = np.isin(aligned["onset_sec"], transcribed["onset_sec"])
    assert is_common.sum() == len(transcribed) < len(aligned)

    # Only a note that the score added on the same key may end a note earlier.
    added = aligned[~is_common]
    for note, original in zip(aligned[is_common], transcribed, strict=True):
        delays = added["onset_sec"][added["pitch"] == note["pitch"]] - note["onset_sec"]
        if not ((delays > 0) & (delays < original["sounding_sec"] + 0.05)).any():
            assert note["sounding_sec"] == original["sounding_sec"]
    played = alignment.notes[alignment.notes["status"] == "played"]
    assert set(played[["onset_sec", "pitch"]].tolist()) <= set(
        aligned[["onset_sec", "pitch"]].tolist()
    )
