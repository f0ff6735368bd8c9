"""The report: one offline HTML page on which to check, correct and practice a performance."""

from pianotrans.api.alignment import Alignment
from pianotrans.api.performance import Performance
from pianotrans.api.saving import check_bpm
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.outputs.writing import (
    REPORT_SUFFIXES,
    PathLike,
    check_output,
    check_suffix,
    write_atomic,
)
from pianotrans.report.content import build_page_content
from pianotrans.report.template import render_page
from pianotrans.runtime.progress import ProgressCallback, ignore_progress


def write_report(
    result: Performance | Alignment,
    path: PathLike,
    *,
    bpm: float | str = DEFAULT_BPM,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Write `result` as HTML. The report of a transcription embeds the recording as MP3.

    `bpm` is the tempo of the MIDI file that the page saves, as in `Performance.save`.
    """
    check_bpm(bpm)
    check_suffix(path, REPORT_SUFFIXES)
    check_output(path, result.inputs)
    write_atomic(path, render_page(build_page_content(result, progress, bpm)))
