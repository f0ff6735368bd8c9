import numpy as np
import pytest
import soundfile

import pianotrans
from pianotrans.analysis.evaluation import match_notes
from pianotrans.music.notes import make_notes
from tests.synthesis import RATE, synthesize_notes

LOUD_PITCH = 64


def record_uneven_piano(seed, note_count):
    """Return true notes, and audio in which LOUD_PITCH sounds 25 velocity steps too loud."""
    rng = np.random.default_rng(seed)
    onsets = 0.3 + 0.3 * np.arange(note_count)
    pitches = rng.permutation(np.resize([60, 62, 64, 65, 67], note_count))
    notes = make_notes(onsets, onsets + 0.2, pitches, rng.integers(40, 85, note_count))
    played = notes.copy()
    played["velocity"] += 25 * (played["pitch"] == LOUD_PITCH)
    return notes, synthesize_notes(played)


@pytest.fixture(scope="module")
def excess_velocities(tmp_path_factory):
    """How much too high LOUD_PITCH comes out, without a profile and with a saved one."""
    tmp_path = tmp_path_factory.mktemp("uneven")
    notes, samples = record_uneven_piano(0, 60)
    soundfile.write(tmp_path / "take.wav", samples, RATE)
    pianotrans.Performance(notes).save(tmp_path / "take.mid")
    pianotrans.learn(tmp_path / "take.wav").save(tmp_path / "uneven.piano")

    truth, samples = record_uneven_piano(1, 15)

    def measure_excess(piano):
        found = pianotrans.transcribe(samples, RATE, piano=piano).notes
        true_index, found_index = match_notes(truth, found)
        matched = truth[true_index]  # Like the velocity score, this allows for a linear fit.
        terms = [matched["pitch"] == LOUD_PITCH, matched["velocity"], np.ones(len(matched))]
        return np.linalg.lstsq(np.column_stack(terms), found["velocity"][found_index])[0][0]

    return measure_excess(None), measure_excess(tmp_path / "uneven.piano")


def test_profile_reduces_the_excess_of_a_key_that_sounds_too_loud(excess_velocities):
    without_profile, with_profile = excess_velocities
    assert without_profile > 10
    assert abs(with_profile) < 0.6 * without_profile
