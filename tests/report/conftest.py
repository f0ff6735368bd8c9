import pytest

from tests.report.pieces import make_lesson, make_transcription


@pytest.fixture(scope="session")
def transcription():
    return make_transcription()


@pytest.fixture(scope="session")
def lesson(tmp_path_factory):
    return make_lesson(tmp_path_factory.mktemp("lesson"))
