"""Options that several commands share, and validation of their output paths."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from pianotrans.decoding.names import DecoderName
from pianotrans.music.dynamics import DynamicMark
from pianotrans.outputs.file_kinds import FileKind
from pianotrans.outputs.writing import (
    PLOT_SUFFIXES,
    REPORT_SUFFIXES,
    check_distinct,
    check_output,
    check_suffix,
    check_writable,
)
from pianotrans.templates.solvers import SolverName


def make_path_argument(metavar: str, help_text: str) -> Any:
    """Return a path argument that typer does not check, since the readers report file errors."""
    return Argument(metavar=metavar, readable=False, help=help_text)


def make_path_option(help_text: str) -> Any:
    return Option(metavar="FILE", readable=False, help=help_text)


def make_output_option(help_text: str) -> Any:
    return Option("--output", "-o", metavar="OUT", readable=False, help=help_text)


Recording = Annotated[Path, make_path_argument("IN", "An audio or video file.")]
Start = Annotated[
    float, Option(help="Start time in seconds. Times remain relative to the whole file.")
]
End = Annotated[float | None, Option(help="End time in seconds.")]
Decoder = Annotated[
    DecoderName, Option(help="learned is far more accurate, and threshold slightly faster.")
]
Solver = Annotated[SolverName, Option(help="The inner solver of KL-NMF.")]
Sensitivity = Annotated[
    float, Option(help="From 0 to 1. Higher finds more soft notes, and more false ones.")
]
Tuning = Annotated[
    float | None, Option(metavar="HZ", help="A4. By default it is estimated, from 425 to 450.")
]
Piano = Annotated[Path | None, make_path_option("A profile made by the learn command.")]
Adapt = Annotated[bool, Option(help="Refit the templates to each recording.")]
Dynamics = Annotated[
    DynamicMark | None, Option(help="The piece's overall level. By default it is estimated.")
]
Pedal = Annotated[
    bool, Option(help="With --no-pedal there is no CC64, and notes last as long as they sound.")
]
Tracks = Annotated[
    str | None,
    Option(metavar="N,N", help="The MIDI tracks that are the piano. [default: the keyboards]"),
]
Plot = Annotated[Path | None, make_path_option("Draw a figure: .png, .pdf or .svg.")]
Report = Annotated[
    Path | None, make_path_option("Write an interactive .html page, with the audio in it.")
]
AsJson = Annotated[bool, Option("--json", help="Print only JSON.")]


def get_options(context: Context, *excluded_names: str) -> dict[str, Any]:
    """Return the command's parameters as keywords for the API, without `excluded_names`."""
    return {name: x for name, x in context.params.items() if name not in excluded_names}


def check_outputs(
    outputs: Collection[Path | None],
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
    check_distinct(filter(None, [*outputs, plot, report]))
    named = [(path, suffixes) for path in outputs]
    for path, valid_suffixes in (*named, (plot, PLOT_SUFFIXES), (report, REPORT_SUFFIXES)):
        if path:
            check_writable(path, input_paths)
            check_output(path, kind=(kinds or {}).get(check_suffix(path, valid_suffixes)))


def format_written_paths(*paths: Path | None) -> str:
    """Return the end of a command's final message, which lists the outputs."""
    return f"; wrote {', '.join(str(path) for path in paths if path)}" if any(paths) else ""
