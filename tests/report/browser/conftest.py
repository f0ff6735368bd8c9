import shutil
from contextlib import ExitStack
from functools import cache

import pytest

import pianotrans
from benchmarks.browser_drivers import PROGRAMS, start_browser, start_sound_server
from benchmarks.browser_page import Page


def require_programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}: see .ci/install-programs")


@pytest.fixture(scope="session")
def sound_environment(tmp_path_factory):
    require_programs("pulseaudio", "parec")
    with start_sound_server(tmp_path_factory.mktemp("sound")) as environment:
        yield environment


@pytest.fixture(scope="session")
def get_browser(sound_environment, tmp_path_factory):
    """Start each engine once, on first use."""
    with ExitStack() as stack:

        @cache
        def start_engine(engine):
            require_programs(*PROGRAMS[engine])
            directory = tmp_path_factory.mktemp("downloads")
            return stack.enter_context(
                start_browser(engine, directory, sound_environment)
            ), directory

        yield start_engine


@pytest.fixture(scope="session")
def report_paths(transcription, lesson, tmp_path_factory):
    directory = tmp_path_factory.mktemp("reports")
    for name, result in {"transcription": transcription, "lesson": lesson}.items():
        pianotrans.write_report(result, directory / f"{name}.html")
    return {path.stem: path for path in directory.iterdir()}


@pytest.fixture
def engine():
    return "chromium"


@pytest.fixture
def browser(get_browser, engine):
    """A Page with no report open. Afterwards, it must have had no error."""
    page = Page(*get_browser(engine))
    yield page
    errors = page.evaluate("report.errors")
    page.reset()
    if engine == "chromium":  # Its log includes errors from before `Page.attach`.
        errors += page.driver.get_log("browser")
    assert errors == []


@pytest.fixture
def page(browser, report_paths):
    return browser.open(report_paths["transcription"])


@pytest.fixture
def lesson_page(browser, report_paths):
    return browser.open(report_paths["lesson"])
