from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from pianotrans.cli.terminal import print_message
from pianotrans.runtime.errors import PianotransError

_DIRECTORY_HELP = "The library of pieces. [default: in the user's data directory]"
_PORT_HELP = "The port on 127.0.0.1. [default: a free one]"


def app(
    directory: Annotated[Path | None, Option(metavar="DIR", help=_DIRECTORY_HELP)] = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, show_default=False, help=_PORT_HELP)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    create_shortcut: Annotated[
        bool, Option("--create-shortcut", help="Add the app to the system's menu, and exit.")
    ] = False,
) -> None:
    """Record, correct, print and practise in the browser."""
    import threading
    import webbrowser

    from pianotrans.app import launcher

    if create_shortcut:
        launcher.create_shortcut(directory, port)
        print_message("Added pianotrans to the applications")
        return

    from pianotrans.app.server import run_server

    library_directory = directory or launcher.get_default_directory()

    def announce_address(address: str) -> None:
        with suppress(PianotransError):  # A shortcut on Windows has no standard output.
            print(address, flush=True)
        print_message(f"The library is {library_directory}. Press Ctrl-C to quit.")
        if not no_browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    run_server(library_directory, port, announce_address)
