"""Options that several commands share, and validation of their output paths."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import get_args

import click
from click import Choice, argument, option

from pianotrans.decoding.names import DecoderName
from pianotrans.music.dynamics import DynamicMark
from pianotrans.outputs.file_kinds import FileKind
from pianotrans.outputs.writing import (
    PLOT_SUFFIXES,
    REPORT_SUFFIXES,
    check_output,
    check_suffix,
    check_writable,
)
from pianotrans.pipeline.options import Options
from pianotrans.templates.solvers import SolverName

PATH = click.Path(readable=False, path_type=Path)  # The readers and writers report file errors.

recording_argument = argument("recording", type=PATH, metavar="IN", help="An audio or video file.")
start_option = option(
    "--start",
    default=Options.start,
    help="Start time in seconds. Times remain relative to the whole file.",
)
end_option = option("--end", type=float, help="End time in seconds.")
solver_option = option(
    "--solver",
    type=Choice(get_args(SolverName)),
    default=Options.solver,
    help="The inner solver of KL-NMF.",
)
tuning_option = option(
    "--tuning", type=float, metavar="HZ", help="A4. By default it is estimated, from 425 to 450."
)
piano_option = option(
    "--piano", type=PATH, metavar="FILE", help="A profile made by the learn command."
)
plot_option = option("--plot", type=PATH, metavar="FILE", help="Draw a figure: .png, .pdf or .svg.")
report_option = option(
    "--report",
    type=PATH,
    metavar="FILE",
    help="Write an interactive .html page, with the audio in it.",
)
json_option = option("--json", "as_json", is_flag=True, help="Print only JSON.")
_TRANSCRIPTION_OPTIONS = (
    start_option,
    end_option,
    option(
        "--decoder",
        type=Choice(get_args(DecoderName)),
        default=Options.decoder,
        help="learned is far more accurate, and threshold slightly faster.",
    ),
    solver_option,
    option(
        "--sensitivity",
        default=Options.sensitivity,
        help="From 0 to 1. Higher finds more soft notes, and more false ones.",
    ),
    tuning_option,
    piano_option,
    option(
        "--adapt/--no-adapt", default=Options.adapt, help="Refit the templates to each recording."
    ),
    option(
        "--dynamics",
        type=Choice(get_args(DynamicMark)),
        help="The piece's overall level. By default it is estimated.",
    ),
    option(
        "--pedal/--no-pedal",
        default=Options.pedal,
        help="With --no-pedal there is no CC64, and notes last as long as they sound.",
    ),
)


def add_transcription_options(function: Callable) -> Callable:
    """Decorate a command with an option for each field of `Options`."""
    for add_option in reversed(_TRANSCRIPTION_OPTIONS):
        function = add_option(function)
    return function


def make_output_option(help_text: str, *, required: bool = False) -> Callable:
    """Return the decorator for one -o, as the parameter `output`."""
    return option("--output", "-o", type=PATH, metavar="OUT", required=required, help=help_text)


def make_outputs_option(help_text: str, *, required: bool = False) -> Callable:
    """Return the decorator for a repeatable -o, as the parameter `outputs`."""
    names = "--output", "-o", "outputs"
    return option(
        *names, type=PATH, metavar="OUT", multiple=True, required=required, help=help_text
    )


def check_outputs(
    outputs: Iterable[Path | None],
    inputs: Iterable[Path | None],
    plot: Path | None = None,
    report: Path | None = None,
    *,
    suffixes: Collection[str] = (),
    kinds: Mapping[str, FileKind] | None = None,
    default_output: Path | None = None,
) -> None:
    """Raise, before the work starts, any error that writing a command's outputs would raise.

    Args:
        suffixes: The valid suffixes of `outputs`.
        kinds: What the command writes for a suffix that does not determine it, such as .csv.
        default_output: A path that the command chose. An existing file there may be of any kind.
    """
    input_paths = [path for path in inputs if path]
    if default_output:
        check_writable(default_output, input_paths)
    named = [(path, suffixes) for path in outputs]
    for path, valid_suffixes in (*named, (plot, PLOT_SUFFIXES), (report, REPORT_SUFFIXES)):
        if path:
            check_writable(path, input_paths)
            check_output(path, kind=(kinds or {}).get(check_suffix(path, valid_suffixes)))


def format_written_paths(*paths: Path | None) -> str:
    """Return the end of a command's final message, which lists the outputs."""
    return f"; wrote {', '.join(str(path) for path in paths if path)}" if any(paths) else ""
