"""The command line. Commands import the API only when they run, so that --help is fast."""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

from typer import Context, Exit, Option, Typer

from pianotrans import __version__
from pianotrans.cli.terminal import configure_streams, print_message
from pianotrans.runtime.errors import PianotransError, PianotransWarning

# In the order of --help. Each is the function of that name in the module of that name.
_COMMAND_NAMES = (
    "transcribe",
    "listen",
    "notate",
    "app",
    "evaluate",
    "learn",
    "batch",
    "align",
    "compare",
    "decompose",
    "faces",
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"pianotrans {__version__}")
        raise Exit


def _prepare_command(
    context: Context,
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Transcribe piano recordings to MIDI."""
    if context.invoked_subcommand != "faces":  # The others use no BLAS threads, which start slowly.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _build_parser(arguments: list[str]) -> Typer:
    """Register the command that `arguments` name, or else all. Each one adds start-up time."""
    parser = Typer(
        callback=_prepare_command,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [x for x in arguments[:1] if x in _COMMAND_NAMES] or _COMMAND_NAMES:
        parser.command()(getattr(import_module(f"{__name__}.{name}"), name))
    return parser


def main() -> None:
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    warnings.simplefilter("always", PianotransWarning)
    warnings.showwarning = lambda message, *_, **__: print_message(f"warning: {message}")
    configure_streams()
    try:
        _build_parser(sys.argv[1:])(prog_name="pianotrans")
    except PianotransError as error:
        print_message(f"error: {error}")
        sys.exit(1)
    except MemoryError:
        print_message("error: not enough memory")
        sys.exit(1)
    finally:
        gc.freeze()  # Skips the final collection, which takes a tenth of a short run.
