import pytest
import soundfile
from hypothesis import settings

import pianotrans
from tests.browsers import get_browser as get_browser, sound_environment as sound_environment
from tests.synthesis import RATE, ROOT, SAMPLES, TUNE, synthesize_notes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


@pytest.fixture(scope="session")
def tune():
    return synthesize_notes(TUNE)


@pytest.fixture
def wav(tmp_path, tune):
    soundfile.write(tmp_path / "tune.wav", tune, RATE)
    return tmp_path / "tune.wav"


@pytest.fixture(scope="session")
def mozart():
    return pianotrans.transcribe(SAMPLES / "mozart.wav")
