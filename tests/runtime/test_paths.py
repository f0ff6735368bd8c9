"""In these tests `link/..` is the directory `real`, and not the working directory."""

import shutil
from pathlib import Path

import pytest
import soundfile

import pianotrans
from pianotrans import Performance, PianotransError
from tests.synthesis import RATE, SAMPLES, TUNE


@pytest.fixture(autouse=True)
def linked_directory(tmp_path, wav, tune):
    (tmp_path / "real" / "child").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real/child")
    soundfile.write(tmp_path / "real" / "tune.wav", tune[:RATE], RATE)


def test_transcribe_reads_and_guards_the_linked_recording():
    result = pianotrans.transcribe("link/../tune.wav")
    assert result.notes["pitch"].tolist() == [60, 64]
    with pytest.raises(PianotransError, match="never overwritten"):
        result.audio().save("real/tune.wav")
    assert pianotrans.decompose("link/../tune.wav", 1).times_sec[-1] < 1.1


def test_load_and_load_score_guard_the_linked_file():
    shutil.copy(SAMPLES / "schubert.mid", "real/a.mid")
    with pytest.raises(PianotransError, match="never overwritten"):
        pianotrans.load("link/../a.mid").save("real/a.mid")
    with pytest.raises(PianotransError, match="never overwritten"):
        pianotrans.align(SAMPLES / "schubert.mid", "link/../a.mid").save("real/a.mid")


def test_batch_uses_the_linked_directories():
    pianotrans.run_batch("link/..", "link/../run", jobs=1)
    assert len(pianotrans.load("real/run/tune.mid").notes) == 2
    assert not Path("run").exists()


def test_parent_of_a_missing_directory_does_not_exist():
    with pytest.raises(PianotransError, match="No such file"):
        pianotrans.transcribe("missing/../tune.wav")
    with pytest.raises(PianotransError, match="does not exist"):
        Performance(TUNE).save("missing/../out.mid")
