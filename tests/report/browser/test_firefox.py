"""The main tests of the other modules, in Firefox."""

# ruff: noqa: F401
import pytest

from tests.report.browser.test_editing import test_edits_by_keyboard, test_edits_by_mouse
from tests.report.browser.test_playback import (
    test_slowed_loop_stays_within_its_ends_at_the_same_pitch,
    test_source_after_back_is_what_the_control_shows,
    test_space_plays_after_a_click_on_zoom_and_external_pause_is_followed,
)
from tests.report.browser.test_reading import test_evidence_of_a_faint_note_looks_faint_and_says_why
from tests.report.browser.test_storage import (
    test_edits_and_undo_survive_a_reload_in_their_own_report,
)


@pytest.fixture
def engine():
    return "firefox"
