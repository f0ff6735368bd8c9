import os

import pytest

from benchmarks.app_driver import AppPage, start_server
from tests.app.pieces import write_waltz
from tests.synthesis import ROOT


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return tmp_path_factory.mktemp("library")


@pytest.fixture(scope="session")
def address(library):
    with start_server(library, env=os.environ | {"PYTHONPATH": str(ROOT)}) as (_, address):
        yield address


@pytest.fixture
def engine():
    return "chromium"


@pytest.fixture
def browser(get_browser, engine):
    """An AppPage with nothing open. Afterwards, no script may have failed."""
    page = AppPage(*get_browser(engine))
    yield page
    errors = page.evaluate("report.errors")
    page.reset()
    if engine == "chromium":  # A refused request is part of the protocol.
        errors += [x for x in page.driver.get_log("browser") if x["source"] != "network"]
    assert errors == []


@pytest.fixture
def home(browser, address, library):
    """The page of an empty library."""
    for path in list(library.glob("**/piece.json")):
        path.unlink()  # A job may still be writing to the directory.
    return browser.open(address)


@pytest.fixture
def waltz(home):
    """The waltz's page, with its metre and tempo set."""
    return open_waltz(home)


def open_waltz(page):
    page.choose_files("#file-input", write_waltz())
    page.wait_for_page("piece")
    hints = '[["time_signature", "3/4"], ["tempo", 120]]'
    page.evaluate(f"editor.commit({hints})")
    return page.wait_for_score()
