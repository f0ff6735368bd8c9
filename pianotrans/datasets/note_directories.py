"""Pairing of the note files in a directory of truth with those in a directory of results."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pianotrans.datasets.recordings import AUDIO_SUFFIXES, get_truth_suffixes, walk_directories
from pianotrans.formats.loading import MIDI_SUFFIXES, is_note_file, load_note_sequence
from pianotrans.music.sequence import NoteSequence
from pianotrans.outputs.signature import read_recording_id
from pianotrans.runtime.errors import PianotransError, emit_warning

_OTHER_SUFFIXES = (".json", ".csv", ".tsv", ".match")
_RESULT_SUFFIXES = (*MIDI_SUFFIXES, *_OTHER_SUFFIXES, ".txt")
# The documents of a data set and the tables of a batch, which have the suffixes of note files.
_IGNORED_NAMES = ("readme.txt", "license.txt", "run.json", "scores.csv", "summary.csv")


class NoteFilePair(NamedTuple):
    """Alternative files for one piece, in order of preference. `results` may be empty."""

    truths: list[Path]
    results: list[Path]


def pair_note_files(truth_root: Path, result_root: Path) -> list[NoteFilePair]:
    """Return a pair for each name in `truth_root`.

    Files pair by relative path without suffix. Failing that, case and an audio suffix are ignored,
    and then the directory too, as long as the name is unique on both sides.
    """
    if truth_root.samefile(result_root):
        raise PianotransError(f"{truth_root}: truth and result are the same directory")
    truths = _group_note_files(truth_root, result_root)
    results = _group_note_files(result_root, truth_root)
    matches: dict[PurePosixPath, list[Path]] = {}
    normalizers: list[Callable] = [lambda key: _fold_key(key).name, _fold_key, str]
    for normalize in normalizers:  # A later match has priority.
        truth_counts, result_counts = (Counter(map(normalize, x)) for x in (truths, results))
        results_by_name = {normalize(key): paths for key, paths in results.items()}
        for key in truths:
            if truth_counts[name := normalize(key)] == result_counts[name] == 1:
                matches[key] = results_by_name[name]
    return [
        NoteFilePair(_sort_truths(paths), _sort_results(matches.get(key, [])))
        for key, paths in sorted(truths.items())
    ]


def load_first_readable(paths: list[Path]) -> tuple[Path, NoteSequence] | None:
    """Return the first of `paths` that loads, and its content. Warn of each one before it."""
    for path in paths:
        try:
            return path, load_note_sequence(path)
        except PianotransError as error:
            emit_warning(f"{error}; the file is not scored")
    return None


def _group_note_files(root: Path, excluded_root: Path) -> dict[PurePosixPath, list[Path]]:
    """Group by relative path without suffix. `excluded_root` is skipped if it is under `root`."""
    excluded = Path(os.path.realpath(excluded_root))
    is_nested = excluded.is_relative_to(os.path.realpath(root))
    groups = defaultdict(list)
    for directory, names in walk_directories(root):
        if not (is_nested and Path(os.path.realpath(directory)).is_relative_to(excluded)):
            for name in (x for x in names if is_note_file(x) and x.lower() not in _IGNORED_NAMES):
                key = PurePosixPath((directory / name).relative_to(root).as_posix()).with_suffix("")
                while key.suffix == ".transcribed":
                    key = key.with_suffix("")
                groups[key].append(directory / name)
    return groups


def _fold_key(key: PurePosixPath) -> PurePosixPath:
    """Remove case, and the audio suffix that a batch keeps if recordings share a stem."""
    key = PurePosixPath(str(key).casefold())
    return key.with_suffix("") if key.suffix in AUDIO_SUFFIXES else key


def _sort_by_suffix(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(paths, key=lambda path: (suffixes.index(path.suffix.lower()), len(path.name)))


def _sort_truths(paths: list[Path]) -> list[Path]:
    paths = _sort_by_suffix(paths, (*get_truth_suffixes(paths[0]), *_OTHER_SUFFIXES))
    return sorted(paths, key=lambda path: read_recording_id(path) is not None)


def _sort_results(paths: list[Path]) -> list[Path]:
    """Prefer NAME.transcribed.mid, which a batch writes where NAME.mid is a copy of the truth."""
    paths = _sort_by_suffix(paths, _RESULT_SUFFIXES)
    return sorted(paths, key=lambda path: ".transcribed." not in path.name)
