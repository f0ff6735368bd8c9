"""The score's geometry and playback, in Firefox."""

# ruff: noqa: F401
import pytest

from tests.app.browser.test_jobs import test_cursor_follows_the_sound_and_a_drag_loops_bars


@pytest.fixture
def engine():
    return "firefox"
