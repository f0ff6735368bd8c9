"""Uploaded files as new pieces, takes and printed scores."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

import pianotrans
from pianotrans.app.library import Library, Piece
from pianotrans.audio.container_opening import open_audio_input
from pianotrans.audio.file_decoding import decode_file
from pianotrans.formats.loading import MIDI_SUFFIXES, is_note_file
from pianotrans.formats.score import SCORE_INPUT_SUFFIXES
from pianotrans.outputs.writing import write_state_file
from pianotrans.runtime.errors import PianotransError, collect_warnings, wrap_file_errors

MAX_UPLOAD_BYTES = 2 << 30  # Of one request.
_PLAYLIST_FORMATS = ("hls", "concat", "dash", "imf")
_PLAYLIST_PATTERN, _PROBE_BYTES = re.compile(rb"#EXTM3U|ffconcat version|<MPD\s"), 4096


class Upload(NamedTuple):
    """`name` is the browser's. It gives a title and a suffix, and never a path."""

    name: str
    file: BinaryIO

    @property
    def title(self) -> str:
        return PureWindowsPath(self.name).stem

    @property
    def suffix(self) -> str:
        match = re.search(r"\.[a-z0-9]{1,10}\Z", self.name.lower())
        return match[0] if match else ""

    @property
    def role(self) -> str:
        """The stem of its copy in a piece."""
        if is_note_file(f"a{self.suffix}"):
            return "source"
        return "score" if self.suffix in SCORE_INPUT_SUFFIXES else "recording"


def import_uploads(
    library: Library, uploads: list[Upload], lesson: Piece | None
) -> tuple[list[Piece], list[str]]:
    """Return the new pieces, or takes of `lesson`, and a message for each that was refused.

    One score with other files makes a lesson, of which they are the takes.
    """
    scores = [upload for upload in uploads if upload.role == "score"]
    others = [upload for upload in uploads if upload.role != "score"]
    pieces, errors = [], []
    for score in scores:
        try:
            if lesson and len(scores) == 1:
                store_score(library, lesson, score)
                continue
            with library.create_piece(score.title) as piece:
                store_score(library, piece, score)
            pieces.append(piece)
            lesson = piece if len(scores) == 1 else lesson
        except PianotransError as error:
            errors.append(str(error))
    for group in _pair_uploads(others):
        try:
            with library.create_piece(group[0].title, lesson) as piece:
                for upload in group:
                    _store_performance(piece, upload)
            pieces.append(piece)
        except PianotransError as error:
            errors.append(str(error))
    return pieces, errors


def store_score(library: Library, lesson: Piece, upload: Upload) -> None:
    """Make `upload` the printed score. MIDI is engraved first, since marks need MusicXML."""
    with TemporaryDirectory() as directory:
        with _copy_upload(upload, Path(directory, f"score{upload.suffix}")) as path:
            if upload.suffix in MIDI_SUFFIXES:
                notation = pianotrans.notate(path, title=upload.title)
                notation.save(path := path.with_suffix(".musicxml"))
            pianotrans.load_score(path)
        replace_score(library, lesson, path)


def replace_score(library: Library, lesson: Piece, path: Path) -> None:
    """Copy `path` as the printed score. An earlier one is kept as `score.SUFFIX.kept-N`."""
    with library.lock, wrap_file_errors(lesson.id, "cannot be written"):
        if previous := lesson.find_file("score"):
            number = 1 + len(list(lesson.directory.glob("score.*.kept-*")))
            previous.rename(f"{previous}.kept-{number}")
        write_state_file(lesson.directory / path.name, path.read_bytes())


def _pair_uploads(uploads: list[Upload]) -> list[list[Upload]]:
    """Pair a recording with a note file: the only two, or else those whose names start alike."""
    groups: dict[str, list[Upload]] = defaultdict(list)
    for upload in sorted(uploads, key=lambda upload: _pad_numbers(upload.name.casefold())):
        stem = re.sub(r"\.(corrected|transcribed)$", "", upload.title.casefold())
        groups["" if len(uploads) == 2 else stem].append(upload)
    result = []
    for group in groups.values():
        if sorted(upload.role for upload in group) == ["recording", "source"]:
            result.append(sorted(group, key=lambda upload: upload.role))
        else:
            result += [[upload] for upload in group]
    return result


def _pad_numbers(name: str) -> str:
    """Return a sort key by which "take 2" precedes "take 10"."""
    return re.sub(r"\d+", lambda match: match[0].zfill(12), name)


def _store_performance(piece: Piece, upload: Upload) -> None:
    with _copy_upload(upload, piece.directory / f"{upload.role}{upload.suffix}") as path:
        if upload.role == "source":
            pianotrans.load(path)
        else:
            _check_recording(path)


def _check_recording(path: Path) -> None:
    """Refuse a playlist, since decoding it would read the files that it names."""
    with open(path, "rb") as file:
        is_playlist = bool(_PLAYLIST_PATTERN.search(file.read(_PROBE_BYTES)))
    if not is_playlist:
        with closing(decode_file(path, str(path))) as chunks:
            next(chunks, None)
        with open_audio_input(path, str(path)) as audio:  # A long tag may precede the list.
            is_playlist = audio.container.format.name in _PLAYLIST_FORMATS
    if is_playlist:
        raise PianotransError(f"{path}: this is a playlist; add the recordings that it lists")


@contextmanager
def _copy_upload(upload: Upload, path: Path) -> Iterator[Path]:
    """Errors in the block name the user's file. Warnings are left to the transcription."""
    try:
        with wrap_file_errors(path, "cannot be written"), open(path, "wb") as file:
            shutil.copyfileobj(upload.file, file)
        with collect_warnings():
            yield path
    except PianotransError as error:
        raise PianotransError(str(error).replace(str(path), upload.name)) from error
