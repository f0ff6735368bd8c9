"""The output directory of a batch: its lock, and the files that describe the whole run."""

import errno
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pianotrans.batch.installation import compute_file_sha256, compute_sha256
from pianotrans.batch.settings import BatchSettings
from pianotrans.outputs.partial_files import remove_abandoned_files
from pianotrans.outputs.writing import (
    remove_default_output,
    write_default_output,
    write_state_file,
)
from pianotrans.runtime.errors import PianotransError, emit_warning, wrap_file_errors

FORMAT_VERSION = 1
STATE_DIRECTORY = ".pianotrans"
RUN_FILE, SCORES_FILE, SUMMARY_FILE = "run.json", "scores.csv", "summary.csv"
PIANO_PLOT_FILE, PITCH_PLOT_FILE = "by_piano.png", "by_pitch.png"
RUN_LEVEL_FILES = (RUN_FILE, SCORES_FILE, SUMMARY_FILE, PIANO_PLOT_FILE, PITCH_PLOT_FILE)
_NO_LOCK_ERRNOS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)


class OutputDirectory:
    """Writes the run-level files, and stores their checksums to detect later edits."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._checksums_path = path / STATE_DIRECTORY / "checksums"
        self._checksums: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._checksums = dict(json.loads(self._checksums_path.read_bytes()))

    def write_file(self, name: str, content: bytes) -> None:
        write_default_output(self.path / name, content, self._is_unchanged)
        self._checksums[name] = compute_sha256(content)
        write_state_file(self._checksums_path, json.dumps(self._checksums).encode())

    def remove_file(self, name: str) -> None:
        remove_default_output(self.path / name, self._is_unchanged)

    def write_run_file(self, settings: BatchSettings) -> None:
        run = {"pianotrans_batch": FORMAT_VERSION, **settings.description, "scored": settings.score}
        self.write_file(RUN_FILE, json.dumps(run, indent=2).encode() + b"\n")

    def initialize_run_file(self, settings: BatchSettings) -> None:
        """Write run.json unless it exists: an earlier one describes the earlier tables."""
        if not (self.path / RUN_FILE).exists():
            self.write_run_file(settings)

    def _is_unchanged(self, path: Path) -> bool:
        return self._checksums.get(path.name) == compute_file_sha256(path)


@contextmanager
def open_output_directory(path: Path) -> Iterator[OutputDirectory]:
    """Create and lock the directory, and remove the partial files of a killed run."""
    import filelock  # Slow to import, and worker processes do not need it.

    with ExitStack() as stack:
        with wrap_file_errors(path, "cannot be written"):
            if path.exists() and not path.is_dir():
                raise PianotransError(f"{path}: expected a directory, got a file")
            _check_format_version(path)
            (path / STATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock((path / STATE_DIRECTORY).resolve() / "lock", timeout=0)
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                message = f"{path}: another batch is already running in this output directory"
                raise PianotransError(message) from None
            except (OSError, NotImplementedError) as error:
                if getattr(error, "errno", None) not in (None, *_NO_LOCK_ERRNOS):
                    raise
                emit_warning(f"{path}: the file system has no locks; run one batch at a time in it")
            remove_abandoned_files(path)
        yield OutputDirectory(path)


def _check_format_version(path: Path) -> None:
    try:
        version = int(json.loads((path / RUN_FILE).read_bytes())["pianotrans_batch"])
    except (OSError, ValueError, KeyError, TypeError):
        return
    if version > FORMAT_VERSION:
        raise PianotransError(
            f"{path}: unsupported batch directory version {version} (maximum {FORMAT_VERSION}); "
            "upgrade pianotrans"
        )
