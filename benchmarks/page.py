"""The report's cost and the page's speed, with 15,000 notes: python -m benchmarks.page

The input is the 30 minutes that `benchmarks.commands` generates. The page runs in headless
browsers with no GPU, which `.ci/install-programs` installs.
"""

import os
import resource
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from benchmarks.browser_drivers import PROGRAMS, start_browser
from benchmarks.browser_page import Page
from benchmarks.commands import BAR_COUNTS
from benchmarks.tables import print_header, print_row
from benchmarks.timing import measure_command

MAX_OVERHEAD, MAX_OPEN_MS, MAX_FRAME_MS = 0.5, 2000, 16
_OPEN_COUNT, _FRAME_COUNT = 5, 41
# Reading a pixel makes the canvas rasterize its pending commands.
_TIME_FRAME = """(() => {
  const startMs = performance.now();
  %s;
  renderFrame();
  $("#roll").getContext("2d").getImageData(0, 0, 1, 1);
  return performance.now() - startMs;
})()"""
_SCROLL = "viewport.pan(viewport.startSec > 0 ? 1 : -1, 0)"
# The statement that prepares each case, and the one that precedes each of its frames.
_FRAME_CASES = {
    "Frame, scrolling at the default zoom": ("viewport.setTimeRange(900)", _SCROLL),
    "Frame, scrolling with every note in view": (
        "viewport.showAll(), viewport.zoomTime(1.01, 0)",
        _SCROLL,
    ),
    "An edit, and its frame": ("0", "editor.commit([[editor.sequence.notes.all[0].id, null]])"),
}


def measure_transcription(*options: str) -> tuple[float, float]:
    """Return the wall time and the CPU time of the command, in seconds."""

    def get_cpu_sec() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-m", "pianotrans", "transcribe", "a.wav", "-o", "b.mid", *options]
    start_cpu_sec = get_cpu_sec()
    return measure_command(command).duration_sec, get_cpu_sec() - start_cpu_sec


def measure_page(engine: str, path: Path) -> dict[str, list[float]]:
    """Return the durations of each case, in milliseconds."""
    with start_browser(engine, path.parent) as driver:
        page = Page(driver, path.parent)
        open_ms = [page.open(path).evaluate("performance.now()") for _ in range(_OPEN_COUNT)]
        results = {"Opening, to the first frame": open_ms}
        for name, (setup, step) in _FRAME_CASES.items():
            page.evaluate(setup)
            results[name] = [page.evaluate(_TIME_FRAME % step) for _ in range(_FRAME_COUNT)]
        return results


def print_page_timings(path: Path) -> None:
    results = [measure_page(engine, path) for engine in PROGRAMS]
    print_header("Median (fastest)", *PROGRAMS)
    for name in results[0]:
        print_row(name, *(f"{median(x[name]):.0f} ({min(x[name]):.0f}) ms" for x in results))
    print(f"\nThe targets are {MAX_OPEN_MS} ms to open, and {MAX_FRAME_MS} ms for a frame.")


def run_benchmark(report: Path | None = None) -> None:
    """With `--report FILE`, time only that page."""
    if report:
        return print_page_timings(report)
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    with TemporaryDirectory() as directory, chdir(directory):
        generate = ["benchmarks.commands", "generate", str(BAR_COUNTS["30 min"])]
        subprocess.run([sys.executable, "-m", *generate], check=True)
        plain, with_report = measure_transcription(), measure_transcription("--report", "a.html")
        print_header("", "`transcribe`", "With `--report`", "Added")
        for name, base_sec, sec in zip(["Wall", "CPU"], plain, with_report, strict=True):
            print_row(name, f"{base_sec:.1f} s", f"{sec:.1f} s", f"{sec / base_sec - 1:.0%}")
        size_mb = Path("a.html").stat().st_size / 1e6
        print(f"\nThe target is {MAX_OVERHEAD:.0%}. The page has {size_mb:.1f} MB.\n")
        print_page_timings(Path("a.html"))


if __name__ == "__main__":
    typer.run(run_benchmark)
