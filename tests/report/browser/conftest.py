import pytest

import pianotrans
from benchmarks.browser_page import Page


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
