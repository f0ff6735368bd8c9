"""The app's server in a subprocess, and its pages in a browser."""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
from selenium.common import JavascriptException, TimeoutException

from benchmarks.browser_drivers import wait_until
from benchmarks.browser_page import Page

_PIECE_EXPORTS = dict.fromkeys(["isScoreCurrent", "links", "pages"], "app/piece/score")


@contextmanager
def start_server(directory, **options):
    """Yield the process and its start address. The process is killed at the end."""
    command = [sys.executable, "-m", "pianotrans", "app", "--no-browser", "--directory", directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


class AppPage(Page):
    exports = Page.exports | _PIECE_EXPORTS

    def open(self, address):
        self.driver.get(address)
        return self.attach()

    def attach(self):
        """Only a piece's page has the workspace's modules."""
        return super().attach(None if "/piece?" in self.driver.current_url else {})

    def wait_for_page(self, name):
        """Wait for a navigation to "piece", "lesson", "record", or "" for the library."""

        def is_loaded():
            expression = "return [location.pathname.split('/').pop(), document.readyState]"
            with suppress(JavascriptException, TimeoutException):  # The document was unloaded.
                return self.driver.execute_script(expression) == [name, "complete"]

        wait_until(is_loaded, f"the page {name!r}", self.timeout_sec)
        self.attach()
        return self.wait_for_score() if name == "piece" else self

    def wait_for_score(self):
        """Wait until the visible pages show every edit."""
        self.wait_for("isScoreCurrent() || $('#score-status.error')")
        assert self.evaluate("$('#score-status.error')?.innerText") is None
        return self

    def drop_files(self, *paths):
        """Drag files from the desktop onto the page, in Chromium."""
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            event = {"type": kind, "x": 200, "y": 200, "data": data}
            self.driver.execute_cdp_cmd("Input.dispatchDragEvent", event)

    def locate_note(self, note_id):
        """Return the screen position of a note's head in the score."""
        head = f"links.headByNoteId.get({note_id}).element.querySelector('.notehead')"
        center = "[x.x + x.width / 2, x.y + x.height / 2]"
        return np.array(self.evaluate(f"((x) => {center})({head}.getBoundingClientRect())"))

    def click_text(self, text, parent="body"):
        """Click the first visible button or link whose text starts with `text`."""
        self.wait_for(
            f"""($("[data-target]")?.removeAttribute("data-target"),
            [...$({json.dumps(parent)}).querySelectorAll("a, button, summary")]
            .find((x) => x.checkVisibility() && x.innerText.trim().startsWith({json.dumps(text)}))
            ?.toggleAttribute("data-target"))"""
        )
        self.click("[data-target]")

    def choose_setting(self, name, value):
        selector = f"[data-setting={name}] [value='{json.dumps(value)}']"
        self.driver.find_element("css selector", selector).click()
