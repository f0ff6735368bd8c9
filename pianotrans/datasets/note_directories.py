"""Pairing of the note files in a directory of truth with those in a directory of results."""

import os
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pianotrans.datasets.recordings import AUDIO_SUFFIXES, get_truth_suffixes, walk_directories
from pianotrans.formats.loading import (
    MIDI_SUFFIXES,
    TABLE_SUFFIXES,
    is_note_file,
    load_note_sequence,
)
from pianotrans.formats.tables import NoHeaderError
from pianotrans.outputs.file_kinds import FileKind, detect_file_kind
from pianotrans.outputs.signature import read_signature
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

_OTHER_SUFFIXES = (".json", ".csv", ".tsv", ".match")
_RESULT_SUFFIXES = (*MIDI_SUFFIXES, *_OTHER_SUFFIXES, ".txt")


class NoteFilePair(NamedTuple):
    name: str  # The path of the preferred truth file, relative to its directory.
    truths: list[Path]  # In order of preference.
    result: Path


def pair_note_files(truth_root: Path, result_root: Path) -> tuple[list[NoteFilePair], list[str]]:
    """Return the pairs, and the names of the truth files that have no result.

    Files pair by relative path without suffix, or else by a file name that is unique on both sides.
    """
    if truth_root.samefile(result_root):
        raise PianotransError(f"{truth_root}: truth and result are the same directory")
    truths, results = (
        _group_note_files(root, excluded_root)
        for root, excluded_root in ((truth_root, result_root), (result_root, truth_root))
    )
    truth_keys, result_keys = _group_keys_by_name(truths), _group_keys_by_name(results)
    pairs, missing = [], []
    for key, paths in sorted(truths.items()):
        if key not in results and len(truth_keys[key.name]) == len(result_keys[key.name]) == 1:
            key = result_keys[key.name][0]
        paths = _sort_by_suffix(paths, (*get_truth_suffixes(paths[0]), *_OTHER_SUFFIXES))
        paths.sort(key=lambda path: read_signature(path) is not None)
        name = paths[0].relative_to(truth_root).as_posix()
        if not _is_note_data(paths[0]):
            continue
        if key in results:
            pairs.append(NoteFilePair(name, paths, _select_result(results[key])))
        else:
            missing.append(name)
    return pairs, missing


def _group_note_files(root: Path, excluded_root: Path) -> dict[PurePosixPath, list[Path]]:
    """Group by relative path without suffixes. `excluded_root` is skipped if it is under `root`."""
    excluded = Path(os.path.realpath(excluded_root))
    is_nested = excluded.is_relative_to(os.path.realpath(root))
    groups = defaultdict(list)
    for directory, names in walk_directories(root):
        if not (is_nested and Path(os.path.realpath(directory)).is_relative_to(excluded)):
            for name in filter(is_note_file, names):
                key = PurePosixPath((directory / name).relative_to(root).as_posix().casefold())
                key = key.with_suffix("")
                while key.suffix in (".transcribed", *AUDIO_SUFFIXES):  # As a batch names them.
                    key = key.with_suffix("")
                groups[key].append(directory / name)
    return groups


def _group_keys_by_name(groups: dict[PurePosixPath, list[Path]]) -> dict[str, list[PurePosixPath]]:
    keys = defaultdict(list)
    for key in groups:
        keys[key.name].append(key)
    return keys


def _sort_by_suffix(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(paths, key=lambda path: (suffixes.index(path.suffix.lower()), len(path.name)))


def _select_result(paths: list[Path]) -> Path:
    """Prefer NAME.transcribed.mid, which a batch writes where NAME.mid is a copy of the truth."""
    return max(_sort_by_suffix(paths, _RESULT_SUFFIXES), key=lambda x: ".transcribed." in x.name)


def _is_note_data(path: Path) -> bool:
    """Return False for other text with the suffix of a note file, such as README.txt."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        with wrap_file_errors(path, "cannot be read"), open(path, "rb") as file:
            return detect_file_kind(file) == FileKind.NOTES_JSON
    if suffix in TABLE_SUFFIXES:
        try:
            load_note_sequence(path)
        except PianotransError as error:  # An invalid table is reported when it is scored.
            return not isinstance(error, NoHeaderError)
    return True
