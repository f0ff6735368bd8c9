"""The app's start, first score and edits, in headless Chromium: python -m benchmarks.app"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psutil
import typer

from benchmarks.app_driver import AppPage, start_server
from benchmarks.browser_drivers import start_browser
from benchmarks.tables import print_header, print_row

_BARS_PER_MINUTE, _EDIT_COUNT, _TIMEOUT_SEC = 62.5, 5, 300
_POLL_INTERVAL_SEC = 0.01


def measure_app(minutes: int) -> dict[str, tuple[float, float]]:
    """Return the wall time and the server's CPU time of each step, in seconds."""
    generate = ["benchmarks.commands", "generate", str(round(minutes * _BARS_PER_MINUTE))]
    subprocess.run([sys.executable, "-m", *generate], check=True)
    with start_browser("chromium", Path.cwd()) as driver:
        page, start_sec = AppPage(driver, Path.cwd(), _TIMEOUT_SEC), time.perf_counter()
        with start_server("library") as (process, address):
            server = psutil.Process(process.pid)

            def measure_step(step: Callable[[], object]) -> tuple[float, float]:
                wall_sec, cpu_sec = time.perf_counter(), sum(server.cpu_times()[:2])
                step()
                return time.perf_counter() - wall_sec, sum(server.cpu_times()[:2]) - cpu_sec

            def measure_edits() -> tuple[float, float]:
                results = [measure_step(lambda: edit_note(page)) for _ in range(_EDIT_COUNT)]
                return median(x for x, _ in results), median(x for _, x in results)

            urlopen(address).close()
            start = time.perf_counter() - start_sec, sum(server.cpu_times()[:2])
            page.open(address).drop_files(Path("a.wav").resolve())
            while not any(Path("library").glob("*/notes.json")):
                time.sleep(_POLL_INTERVAL_SEC)
            first_score = measure_step(lambda: page.wait_for_page("piece"))
            page.press("→")
            page.wait_for("$('#readings button') && !$('#evidence').hidden")
            first_edit = measure_edits()
            page.press("End", "←")
            page.wait_for("links.headByNoteId.has(selection.single.id) && isScoreCurrent()")
            return {
                "Start, to the library's first response": start,
                "End of the transcription, to the score": first_score,
                "An edit on the first page, to the score": first_edit,
                "An edit on the last page, to the score": measure_edits(),
            }


def edit_note(page: AppPage) -> None:
    page.press("↑")
    page.wait_for_score()


def run_benchmark(minutes: list[int] = [4, 30]) -> None:  # noqa: B006
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    results = []
    for count in minutes:
        with TemporaryDirectory() as directory, chdir(directory):
            results.append(measure_app(count))
    print_header("Wall time (the server's CPU time)", *(f"{count} min" for count in minutes))
    for name in results[0]:
        print_row(name, *("{:.2f} s ({:.2f} s)".format(*result[name]) for result in results))
    print("\nAt 4 min, the targets are 2 s to start, 2 s to the score, and 1 s for an edit.")


if __name__ == "__main__":
    typer.run(run_benchmark)
