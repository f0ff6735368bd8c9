"""The call forms that docs/api.md shows."""

import json
from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans import Performance, PianotransError
from tests.synthesis import RATE, SAMPLES, TUNE, compute_onset_f1

SCORE = SAMPLES / "schubert.mid"


def test_documented_parameters_can_be_positional(tune, wav):
    result = pianotrans.transcribe(tune, RATE, 1)
    assert compute_onset_f1(TUNE, result) == 1
    assert result.select(0, 1, [60]).notes["pitch"].tolist() == [60]
    assert len(pianotrans.evaluate(Performance(TUNE), result, 0, 1).truth.notes) == 2
    assert pianotrans.decompose(tune, 1, RATE, 0, 0.7, "mu", 0).pitches == [60]
    assert pianotrans.learn(wav, 440).tuning_hz == 440


def test_numpy_scalars_as_options(tune, wav):
    options = {
        "start": np.int64(0),
        "end": np.float32(2.5),
        "tuning": np.float32(440),
        "sensitivity": np.float32(0.5),
        "adapt": np.True_,
    }
    result = pianotrans.transcribe(tune, sample_rate=np.int32(RATE), threads=np.int8(1), **options)
    result.select(np.float32(0.25)).save("a.json", "a.mid", bpm=np.float32(90))
    stored = json.loads(Path("a.json").read_text())
    assert (stored["start_sec"], stored["end_sec"], stored["tuning_hz"]) == (0.25, 2.5, 440)
    Path("in").mkdir()
    wav.rename("in/tune.wav")
    batch = pianotrans.run_batch("in", "run", score=np.True_, bpm=np.int64(90), **options)
    assert not batch.failures


@pytest.mark.parametrize("convert", [str, Path, pianotrans.load])
def test_compare_with_one_performance(convert):
    assert pianotrans.compare(convert(SCORE), SCORE).table["performance"].tolist() == ["schubert"]


@pytest.mark.parametrize("shape", [(0,), (0, 2), (2, 0)])
def test_empty_array_has_no_notes(shape):
    result = pianotrans.transcribe(np.zeros(shape), sample_rate=RATE)
    assert result.summary() == "no notes in 0.0 s"


@pytest.mark.parametrize(
    "call",
    [
        pianotrans.transcribe,
        lambda source: pianotrans.decompose(source, 2),
        lambda source: pianotrans.compare(source, SCORE),
    ],
)
def test_bytes_of_a_file_are_refused_with_the_remedy(wav, call):
    with pytest.raises(PianotransError, match=r"io\.BytesIO"):
        call(wav.read_bytes())
