"""The command line. Commands import the API only when they run, so that --help is fast."""

import gc
import os
import sys
import warnings

import click

from pianotrans import __version__
from pianotrans.cli import (
    align,
    batch,
    compare,
    decompose,
    evaluate,
    faces,
    learn,
    notate,
    transcribe,
)
from pianotrans.cli.terminal import configure_streams, print_message
from pianotrans.runtime.errors import PianotransError, PianotransWarning

_COMMANDS = (
    transcribe.transcribe,
    notate.notate,
    evaluate.evaluate,
    learn.learn,
    batch.batch,
    align.align,
    compare.compare,
    decompose.decompose,
    faces.faces,
)


class _UnsortedGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_UnsortedGroup,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, message="%(prog)s %(version)s", help="Print the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Transcribe piano recordings to MIDI."""
    if context.invoked_subcommand != "faces":  # The others use no BLAS threads, which start slowly.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    warnings.simplefilter("always", PianotransWarning)
    warnings.showwarning = lambda message, *_, **__: print_message(f"warning: {message}")
    configure_streams()
    try:
        app(prog_name="pianotrans")
    except PianotransError as error:
        print_message(f"error: {error}")
        sys.exit(1)
    except MemoryError:
        print_message("error: not enough memory")
        sys.exit(1)
    finally:
        gc.freeze()  # Skips the final collection, which takes a tenth of a short run.
