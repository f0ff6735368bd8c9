"""Hidden temporary files beside an output, and removal of those that a killed process left.

A writer holds a lock on its partial file, so an unlocked one is abandoned. The name is derived from
the output's name, so the next writer finds it without listing the directory.
"""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":  # Windows needs no lock: it refuses to remove an open file.
    import fcntl

_PARTIAL_GLOB = "." + "[0-9a-f]" * 12 + ".partial"


@contextmanager
def open_partial_file(target: Path) -> Iterator[BinaryIO]:
    """Create a locked partial file for `target`, and remove it on exit unless it was renamed."""
    name_hash = zlib.crc32(os.fsencode(target.name))
    for index in count():  # Concurrent writers of one target take successive indices.
        path = target.with_name(f".{name_hash:08x}{index:04x}.partial")
        _remove_if_abandoned(path)
        with suppress(FileExistsError):
            file = open(path, "x+b")  # noqa: SIM115 (closed below)
            if sys.platform != "win32":
                with suppress(OSError):  # Some network file systems have no locks.
                    fcntl.flock(file, fcntl.LOCK_EX)
            if _is_open_file(path, file):  # Another writer may remove it before it is locked.
                break
            file.close()
    try:
        yield file
    finally:
        if sys.platform == "win32":
            file.close()
            _remove_if_abandoned(path)
        else:
            if _is_open_file(path, file):
                path.unlink()
            file.close()


def rename_partial_file(file: BinaryIO, target: Path) -> None:
    """Atomically rename a file from `open_partial_file` to `target`."""
    if sys.platform == "win32":  # Elsewhere it stays open, and so locked, until it is renamed.
        file.close()
    os.replace(file.name, target)


def remove_abandoned_files(directory: Path) -> None:
    """Remove every abandoned partial file under `directory`."""
    for path in directory.rglob(_PARTIAL_GLOB):
        _remove_if_abandoned(path)


def _remove_if_abandoned(path: Path) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            path.unlink()
            return
        with open(path, "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_open_file(path, file):
                path.unlink()


def _is_open_file(path: Path, file: BinaryIO) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False
