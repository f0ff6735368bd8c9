"""The library: a directory for each piece. docs/app.md documents the format."""

import json
import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock

from pianotrans.outputs.writing import write_state_file
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

FORMAT_VERSION = 1
MAX_TITLE_LENGTH = 200
_STATE_NAME, _TAKES_NAME, _TRASH_NAME = "piece.json", "takes", ".trash"
_STATE_TYPES = {
    "title": str,
    "created": str,
    "revision": int,
    "edits": list,
    "settings": dict,
    "history": dict,
}
_MAX_SLUG_LENGTH = 40


class MissingPieceError(PianotransError):
    """The library has no piece with the requested id."""


class ConflictError(PianotransError):
    """The stored revision is not the one from which the request started."""


@dataclass(frozen=True)
class Piece:
    """`id` is the directory's name. That of a take is its lesson's id, a slash, and that name."""

    id: str
    directory: Path

    @property
    def lesson_id(self) -> str:
        return self.id.partition("/")[0]

    @property
    def notes_path(self) -> Path:
        return self.directory / "notes.json"

    def find_file(self, stem: str) -> Path | None:
        """Return the "recording", the "source" of the notes, the "notes" or the printed "score"."""
        with wrap_file_errors(self.id, "cannot be read"):
            paths = (x for x in sorted(self.directory.iterdir()) if x.stem == stem)
            return next((x for x in paths if x.is_file() and not x.is_symlink()), None)

    def get_derived_path(self, name: str) -> Path:
        """Return the path of a file that is computed from the recording."""
        (self.directory / "derived").mkdir(exist_ok=True)
        return self.directory / "derived" / name

    def read_state(self) -> dict:
        name = f"{self.id}/{_STATE_NAME}"
        with wrap_file_errors(name, "the file is damaged", ValueError, KeyError, TypeError):
            state = json.loads((self.directory / _STATE_NAME).read_bytes())
            if (version := state["pianotrans_piece"]) > FORMAT_VERSION:
                raise PianotransError(
                    f"{name}: unsupported format version {version} (maximum {FORMAT_VERSION}); "
                    "upgrade pianotrans"
                )
            if not all(isinstance(state[key], kind) for key, kind in _STATE_TYPES.items()):
                raise TypeError
        return state

    def write_state(self, state: dict) -> None:
        write_state_file(self.directory / _STATE_NAME, json.dumps(state).encode() + b"\n")


class Library:
    """Several processes may share one directory. Each change of stored state takes `lock`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.expanduser().resolve()
        with wrap_file_errors(directory, "cannot be created"):
            (self.directory / _TRASH_NAME).mkdir(parents=True, exist_ok=True)
        self.lock = FileLock(self.directory / ".lock")

    def list_pieces(self) -> list[Piece]:
        return [Piece(path.name, path) for path in _list_piece_directories(self.directory)]

    def list_takes(self, lesson: Piece) -> list[Piece]:
        paths = _list_piece_directories(lesson.directory / _TAKES_NAME)
        return [Piece(f"{lesson.id}/{path.name}", path) for path in paths]

    def list_deleted(self) -> list[Piece]:
        paths = _list_piece_directories(self.directory / _TRASH_NAME)
        return [Piece(unquote(path.name), path) for path in paths]

    def find_piece(self, piece_id: str) -> Piece:
        """An id is only compared with the listings, so none can name a path outside them."""
        lesson = _select_piece(self.list_pieces(), piece_id.partition("/")[0])
        return _select_piece([lesson, *self.list_takes(lesson)], piece_id)

    def find_score(self, piece: Piece) -> Path | None:
        """Return the printed score of `piece`, or of the lesson whose take it is."""
        return self.find_piece(piece.lesson_id).find_file("score")

    @contextmanager
    def create_piece(self, title: str, lesson: Piece | None = None) -> Iterator[Piece]:
        """Yield a piece to fill. It is listed once the block ends, or removed if that fails."""
        title = clean_title(title)
        ascii_title = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
        words = re.findall("[a-z0-9]+", ascii_title.lower()[:_MAX_SLUG_LENGTH])
        name = "-".join([*words, secrets.token_hex(3)])
        if lesson:
            piece = Piece(f"{lesson.id}/{name}", lesson.directory / _TAKES_NAME / name)
        else:
            piece = Piece(name, self.directory / name)
        with wrap_file_errors(self.directory, "cannot be written"):
            piece.directory.mkdir(parents=True)
            try:
                yield piece
                created = datetime.now(UTC).isoformat(timespec="microseconds")
                header = {"pianotrans_piece": FORMAT_VERSION, "title": title, "created": created}
                history = {"changes": [], "position": 0}
                piece.write_state(
                    header | {"revision": 0, "edits": [], "settings": {}, "history": history}
                )
            except BaseException:
                shutil.rmtree(piece.directory)
                raise

    def store_edits(self, piece: Piece, base_revision: int, fields: dict) -> int:
        """Replace `fields` of the state, and return the new revision."""
        with self.lock:
            state = piece.read_state()
            if state["revision"] != base_revision:
                raise ConflictError(f"{state['title']}: it has been edited in another tab")
            piece.write_state(state | fields | {"revision": base_revision + 1})
        return base_revision + 1

    def rename_piece(self, piece: Piece, title: str) -> None:
        with self.lock:
            piece.write_state(piece.read_state() | {"title": clean_title(title)})

    def delete_piece(self, piece: Piece) -> None:
        """Move `piece` to the trash."""
        self._move_piece(piece, self.directory / _TRASH_NAME / quote(piece.id, safe=" "))

    def restore_piece(self, piece_id: str) -> None:
        piece = _select_piece(self.list_deleted(), piece_id)
        lesson_id, _, name = piece.id.rpartition("/")
        parent = self.find_piece(lesson_id).directory / _TAKES_NAME if lesson_id else self.directory
        self._move_piece(piece, parent / name)

    def purge_piece(self, piece_id: str) -> None:
        """Remove a piece from the trash permanently."""
        with self.lock, wrap_file_errors(piece_id, "cannot be removed"):
            shutil.rmtree(_select_piece(self.list_deleted(), piece_id).directory)

    def _move_piece(self, piece: Piece, target: Path) -> None:
        with self.lock, wrap_file_errors(piece.id, "cannot be moved"):
            if os.path.lexists(target):
                raise PianotransError(f"{piece.id}: cannot be moved, since {target} exists")
            target.parent.mkdir(exist_ok=True)
            piece.directory.rename(target)


def clean_title(title: str) -> str:
    """Return one line of valid Unicode, of at most MAX_TITLE_LENGTH characters."""
    line = " ".join(title.encode(errors="replace").decode().split())
    return line[:MAX_TITLE_LENGTH] or "Untitled"


def _list_piece_directories(parent: Path) -> list[Path]:
    paths = [] if parent.is_symlink() else [x.parent for x in parent.glob(f"*/{_STATE_NAME}")]
    return sorted(x for x in paths if not x.is_symlink())


def _select_piece(pieces: list[Piece], piece_id: str) -> Piece:
    for piece in pieces:
        if piece.id == piece_id:
            return piece
    raise MissingPieceError(
        f"{piece_id}: the piece is not in the library; it may have been deleted"
    )
