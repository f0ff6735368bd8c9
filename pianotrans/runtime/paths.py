"""Path resolution that agrees with the operating system's."""

import os
from pathlib import Path


def make_absolute(path: str | bytes | os.PathLike) -> str:
    """Return an absolute path to the file that opening `path` would open.

    `os.path.abspath` collapses `link/..` as text, which selects another directory. Here the part
    up to the last `..` is resolved on the file system, and later components keep their names.
    """
    absolute = Path(os.fsdecode(path)).absolute()
    prefix = next((part for part in (absolute, *absolute.parents) if part.name == ".."), None)
    if prefix is None or not os.path.isdir(prefix):
        return str(absolute)
    return str(prefix.resolve() / absolute.relative_to(prefix))
