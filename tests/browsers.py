"""The browsers and the sound server, which the tests of the report and of the app share."""

import shutil
from contextlib import ExitStack
from functools import cache

import pytest
import soundfile

from tests.synthesis import RATE


def require_programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}: see .ci/install-programs")


@pytest.fixture(scope="session")
def sound_environment(tmp_path_factory):
    from benchmarks.browser_drivers import start_sound_server

    require_programs("pulseaudio", "parec")
    with start_sound_server(tmp_path_factory.mktemp("sound")) as environment:
        yield environment


@pytest.fixture(scope="session")
def get_browser(sound_environment, tune, tmp_path_factory):
    """Start each engine once, on first use. Chromium's microphone plays `tune`."""
    from benchmarks.browser_drivers import PROGRAMS, start_browser

    microphone_path = tmp_path_factory.mktemp("microphone") / "tune.wav"
    soundfile.write(microphone_path, tune, RATE)
    with ExitStack() as stack:

        @cache
        def start_engine(engine):
            require_programs(*PROGRAMS[engine])
            directory = tmp_path_factory.mktemp("downloads")
            driver = start_browser(engine, directory, sound_environment, microphone_path)
            return stack.enter_context(driver), directory

        yield start_engine
