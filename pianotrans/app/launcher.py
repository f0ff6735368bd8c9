"""The default location of the library, and the entry in the system's menu."""

import sys
from pathlib import Path

import platformdirs

from pianotrans.runtime.errors import wrap_file_errors

_ICON_STEM = Path(__file__).with_name("page") / "icon"


def get_default_directory() -> Path:
    return platformdirs.user_data_path("pianotrans", appauthor=False) / "library"


def create_shortcut(directory: Path | None, port: int) -> None:
    """Add a menu entry that starts the app with these options. macOS gets it on the desktop."""
    import pyshortcuts

    # The library is the working directory, so that its path needs no quoting in the command.
    command = "_ -m pianotrans app" + " --directory ." * bool(directory)
    with wrap_file_errors("the shortcut", "cannot be created"):
        if directory:
            directory.mkdir(parents=True, exist_ok=True)
        pyshortcuts.make_shortcut(
            command + f" --port {port}" * bool(port),
            name="pianotrans",
            description="From a piano recording to sheet music",
            icon=str(_ICON_STEM),
            working_dir=directory and str(directory.resolve()),
            terminal=False,
            desktop=sys.platform == "darwin",
        )
