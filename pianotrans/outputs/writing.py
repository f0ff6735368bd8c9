"""Atomic output, and the rule for replacing an existing file.

An input is never replaced. An output that the user names (`write_outputs`) replaces only a file of
the same kind, and keeps notes that pianotrans did not write as NAME.kept-N. An output that
pianotrans names (`write_default_output`) keeps every file but its own unchanged earlier version.
"""

import filecmp
import io
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from pianotrans.outputs.file_kinds import OUTPUT_SUFFIXES, FileKind, detect_file_kind
from pianotrans.outputs.partial_files import open_partial_file, rename_partial_file
from pianotrans.outputs.signature import Origin, parse_signature
from pianotrans.runtime.errors import PianotransError, emit_warning, wrap_file_errors

PathLike = str | os.PathLike
REPORT_SUFFIXES = (".html", ".htm")
PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_SIGNED_KINDS = (FileKind.MIDI, FileKind.NOTES_JSON, FileKind.MUSICXML)


def find_suffix(path: PathLike, suffixes: Iterable[str]) -> str | None:
    """Return the longest of `suffixes` that `path` ends in, ignoring case."""
    return max(filter(os.fspath(path).lower().endswith, suffixes), key=len, default=None)


def check_suffix(path: PathLike, suffixes: Collection[str]) -> str:
    """Return the suffix of `path`, which must be one of `suffixes`.

    A compound suffix is matched whole: `.beats.csv` is not accepted as `.csv`.
    """
    suffix = find_suffix(path, [*suffixes, *OUTPUT_SUFFIXES])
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
    suffix = find_suffix(path, OUTPUT_SUFFIXES)
    expected_kinds = [kind] if kind else [x for x in FileKind if suffix in x.suffixes]
    if not (expected_kinds and os.path.exists(path) and os.path.getsize(path)):
        return
    with wrap_file_errors(path, "cannot be read"), open(path, "rb") as file:
        existing_kind = detect_file_kind(file)
    if existing_kind not in expected_kinds:
        actual = f"{existing_kind.description}, " if existing_kind else ""
        expected = " or ".join(x.description for x in expected_kinds)
        raise PianotransError(
            f"{path}: the file exists and is {actual}not {expected}, so it is not overwritten"
        )


def check_distinct(paths: Iterable[PathLike]) -> None:
    """Raise PianotransError if two outputs are one file."""
    real_paths = set()
    for path in paths:
        if (real_path := os.path.normcase(os.path.realpath(path))) in real_paths:
            raise PianotransError(f"{path}: two outputs have this name; give each its own")
        real_paths.add(real_path)


@contextmanager
def open_atomic(path: PathLike, *, keep_existing: bool = False) -> Iterator[BinaryIO]:
    """Open a temporary file, and on success rename it to `path`, whatever that holds.

    Args:
        keep_existing: First rename the existing file to NAME.kept-N.
    """
    if not keep_existing:
        check_writable(path)
    target = Path(path if keep_existing else os.path.realpath(path))
    with wrap_file_errors(path, "cannot be written"), open_partial_file(target) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        with suppress(OSError):  # There is no such file, or the file system has no modes.
            os.chmod(file.name, target.stat().st_mode)
        if keep_existing:
            _rename_to_backup(target)
        rename_partial_file(file, target)


def write_atomic(path: PathLike, content: bytes) -> None:
    write_outputs([(path, content)])


def write_outputs(
    outputs: Sequence[tuple[PathLike, bytes]], inputs: Collection[PathLike] = ()
) -> None:
    """Write each (path, content) as a named output. If one is refused, none is written."""
    check_distinct(path for path, _ in outputs)
    for path, content in outputs:
        check_output(path, inputs, detect_file_kind(io.BytesIO(content)))
    for path, content in outputs:
        write_default_output(Path(path), content, partial(_is_replaceable, content))


def write_state_file(path: PathLike, content: bytes) -> None:
    """Write `path` atomically, whatever it holds. For files in pianotrans's own directories."""
    with open_atomic(path) as file:
        file.write(content)


def write_default_output(
    path: Path, content: bytes, is_unmodified_output: Callable[[Path], bool]
) -> None:
    """Write `path`, and keep a different existing file unless `is_unmodified_output(path)`."""
    with wrap_file_errors(path, "cannot be written"):
        keep_existing = (
            path.is_file() and not is_unmodified_output(path) and not _has_content(path, content)
        )
    with open_atomic(path, keep_existing=keep_existing) as file:
        file.write(content)


def remove_default_output(path: Path, is_unmodified_output: Callable[[Path], bool]) -> None:
    """Remove an obsolete `path` if `is_unmodified_output`, and otherwise keep it as NAME.kept-N."""
    with wrap_file_errors(path, "cannot be removed"):
        if path.is_file():
            path.unlink() if is_unmodified_output(path) else _rename_to_backup(path)


def strip_kept_suffix(name: str) -> str:
    """Return the name that a file had before it was kept as NAME.kept-N."""
    return re.sub(r"\.kept-\d+$", "", name)


def _is_replaceable(content: bytes, path: Path) -> bool:
    """Return whether the named output `content` may replace the file of its kind at `path`."""
    new = parse_signature(content)
    if not (new or detect_file_kind(io.BytesIO(content)) in _SIGNED_KINDS):
        return True
    if not (old := parse_signature(path.read_bytes())):
        return not path.stat().st_size
    return old.origin is not Origin.SAVED or bool(new and new.origin is Origin.SAVED)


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
