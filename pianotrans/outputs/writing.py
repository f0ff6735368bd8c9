"""Atomic output, and the rule for replacing an existing file.

An output that the user names (`open_atomic`, `write_atomic`) replaces only a file of the same kind.
An output that pianotrans names (`write_default_output`) replaces only pianotrans's own unchanged
file, and renames any other to NAME.kept-N. Neither ever replaces an input.
"""

import filecmp
import io
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from pianotrans.outputs.file_kinds import SUFFIX_KINDS, FileKind, detect_file_kind
from pianotrans.outputs.partial_files import open_partial_file, rename_partial_file
from pianotrans.runtime.errors import PianotransError, emit_warning, wrap_file_errors

PathLike = str | os.PathLike
REPORT_SUFFIXES = (".html", ".htm")
PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def find_suffix(path: PathLike, suffixes: Iterable[str]) -> str | None:
    """Return the longest of `suffixes` that `path` ends in, ignoring case."""
    return max(filter(os.fspath(path).lower().endswith, suffixes), key=len, default=None)


def check_suffix(path: PathLike, suffixes: Collection[str]) -> str:
    """Return the suffix of `path`, which must be one of `suffixes`.

    A compound suffix is matched whole: `.beats.csv` is not accepted as `.csv`.
    """
    suffix = find_suffix(path, [*suffixes, *SUFFIX_KINDS])
    if suffix is None or suffix not in suffixes:
        actual = f", not {suffix}" if suffix else ""
        raise PianotransError(f"{path}: the suffix must be one of {', '.join(suffixes)}{actual}")
    return suffix


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise PianotransError if `path` cannot be written, or is the same file as one of `inputs`."""
    directory = Path(path).parent
    with wrap_file_errors(path, "cannot be written"):
        try:
            mode = os.stat(path).st_mode
        except FileNotFoundError:
            pass
        else:
            if not stat.S_ISREG(mode):
                raise PianotransError(f"{path}: expected a file, got a directory or a device")
            if any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
                raise PianotransError(f"{path}: the file is an input, and is never overwritten")
            if not os.access(path, os.W_OK):
                raise PianotransError(f"{path}: the file is read-only")
        real_directory = Path(os.path.realpath(path)).parent
        if not (directory.is_dir() and real_directory.is_dir()):
            raise PianotransError(f"{path}: the directory {directory} does not exist")
        if not os.access(real_directory, os.W_OK):
            raise PianotransError(f"{path}: the directory {directory} is read-only")


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), kind: FileKind | None = None
) -> None:
    """Raise, before the work starts, the error that writing the named output `path` would raise.

    Args:
        kind: What will be written. By default, any kind that the suffix stands for.
    """
    check_writable(path, inputs)
    _check_existing_kind(path, (kind,) if kind else _get_suffix_kinds(path))


@contextmanager
def open_atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary file, and atomically rename it to the named output `path` on success."""
    with _open_replacement(path) as file:
        yield file
        _check_same_kind(path, file)


def write_atomic(path: PathLike, content: bytes) -> None:
    write_outputs([(path, content)])


def write_outputs(
    outputs: Sequence[tuple[PathLike, bytes]], inputs: Collection[PathLike] = ()
) -> None:
    """Write each (path, content) as a named output. If one is refused, none is written."""
    for path, content in outputs:
        check_writable(path, inputs)
        _check_same_kind(path, io.BytesIO(content))
    for path, content in outputs:
        write_state_file(path, content)


def write_state_file(path: PathLike, content: bytes) -> None:
    """Write `path` atomically, whatever it holds. For files in pianotrans's own directories."""
    with _open_replacement(path) as file:
        file.write(content)


def write_default_output(path: Path, content: bytes, is_own: Callable[[Path], bool]) -> None:
    """Write `path`, whose name pianotrans chose, and keep an existing file unless `is_own`.

    Args:
        is_own: Whether the existing file is an earlier, unchanged version of this same output.
    """
    with wrap_file_errors(path, "cannot be written"):
        if path.is_file() and not is_own(path) and not _has_content(path, content):
            _rename_to_backup(path)
    write_state_file(path, content)


def remove_default_output(path: Path, is_own: Callable[[Path], bool]) -> None:
    """Remove an obsolete `path` if `is_own`, and otherwise keep it as NAME.kept-N."""
    with wrap_file_errors(path, "cannot be removed"):
        if path.is_file():
            path.unlink() if is_own(path) else _rename_to_backup(path)


def strip_kept_suffix(name: str) -> str:
    """Return the name that a file had before it was kept as NAME.kept-N."""
    return re.sub(r"\.kept-\d+$", "", name)


def _rename_to_backup(path: Path) -> None:
    """Rename `path` to the first NAME.kept-N that is free, or that holds the same content."""
    for number in count(1):
        kept_path = path.with_name(f"{path.name}.kept-{number}")
        if not os.path.lexists(kept_path) or _is_duplicate(path, kept_path):
            break
    path.replace(kept_path)
    emit_warning(
        f"{path}: the existing file was edited, or is not an earlier version of this output; "
        f"it is kept as {kept_path.name}"
    )


def _is_duplicate(path: Path, other: Path) -> bool:
    if path.is_symlink() or other.is_symlink():
        return False
    return filecmp.cmp(path, other, shallow=False)


def _has_content(path: Path, content: bytes) -> bool:
    return path.stat().st_size == len(content) and path.read_bytes() == content


@contextmanager
def _open_replacement(path: PathLike) -> Iterator[BinaryIO]:
    check_writable(path)
    target = Path(os.path.realpath(path))
    with wrap_file_errors(path, "cannot be written"), open_partial_file(target) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        if target.exists():
            os.chmod(file.name, target.stat().st_mode)
        rename_partial_file(file, target)


def _get_suffix_kinds(path: PathLike) -> tuple[FileKind, ...]:
    return SUFFIX_KINDS.get(find_suffix(path, SUFFIX_KINDS) or "", ())


def _check_same_kind(path: PathLike, replacement: BinaryIO) -> None:
    if os.path.exists(path):
        kind = detect_file_kind(replacement)
        _check_existing_kind(path, _get_suffix_kinds(path) if kind is FileKind.EMPTY else (kind,))


def _check_existing_kind(path: PathLike, expected_kinds: tuple[FileKind, ...]) -> None:
    if not (expected_kinds and os.path.exists(path)):
        return
    with wrap_file_errors(path, "cannot be read"), open(path, "rb") as file:
        kind = detect_file_kind(file)
    if kind not in (FileKind.EMPTY, *expected_kinds):
        actual = "" if kind is FileKind.OTHER else f"{kind}, "
        expected = expected_kinds[0] if len(expected_kinds) == 1 else "an output of this kind"
        raise PianotransError(
            f"{path}: the file exists and is {actual}not {expected}, so it is not overwritten"
        )
