"""Discovery of recordings and their truth files, and the fields of MAPS file names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pianotrans.audio.file_decoding import has_audio_stream
from pianotrans.formats.loading import load_note_sequence
from pianotrans.formats.tables import NoHeaderError
from pianotrans.music.sequence import NoteSequence
from pianotrans.outputs.signature import read_recording_id
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, emit_warning, wrap_file_errors

# A file with one of these suffixes is a recording even if it cannot be decoded, so that its failure
# is reported. Any other file is a recording if its content has an audio stream.
AUDIO_SUFFIXES = frozenset(
    ".3gp .aac .aif .aifc .aiff .ape .au .avi .caf .flac .m4a .m4v .mka .mkv .mov .mp2 .mp3 .mp4 "
    ".oga .ogg .opus .rf64 .w64 .wav .wave .webm .wma .wmv .wv".split()
)
MAPS_PIANOS = (
    *("AkPnBcht", "AkPnBsdf", "AkPnCGdD", "AkPnStgb", "ENSTDkAm"),
    *("ENSTDkCl", "SptkBGAm", "SptkBGCl", "StbgTGd2"),
)
MAPS_CATEGORIES = ("ISOL", "MUS", "RAND", "UCHO")
_TRUTH_SUFFIXES = (".mid", ".midi", ".txt")
_MAX_LISTED_FILES = 5


class DatasetItem(NamedTuple):
    audio: Path
    truths: tuple[Path, ...]  # Note files with the same stem, in order of preference.

    def load_truth(self) -> NoteSequence | None:
        """Load the first of `truths` that holds notes and is not an unedited transcription."""
        for path in self.truths:
            if read_recording_id(path) is None:
                try:
                    return load_note_sequence(path)
                except NoHeaderError as error:
                    emit_warning(f"{error}; the file is not used as truth")
            elif path.suffix.lower() == ".txt":  # A batch writes MIDI here, but never text.
                emit_warning(f"{path}: an unedited pianotrans transcription is not used as truth")
        return None


def find_recordings(
    root: Path, is_ignored: Callable[[Path], bool] = lambda path: False
) -> list[DatasetItem]:
    """Return the recordings at any depth under `root`, sorted by name, without hidden files.

    One warning counts the files that are neither a recording, nor its truth, nor `is_ignored`.
    """
    items, skipped = [], []
    for directory, names in walk_directories(root):
        names_by_stem = defaultdict(list)
        for name in names:
            names_by_stem[_fold_stem(name)].append(name)
        for siblings in names_by_stem.values():
            recordings = _select_recordings(directory, siblings)
            items += [_pair_with_truths(directory / name, siblings) for name in recordings]
            skipped += [
                directory / name
                for name in siblings
                if name not in recordings and not (recordings and _has_truth_suffix(name))
            ]
    _report_skipped_files(root, [path for path in skipped if not is_ignored(path)])
    return sorted(items, key=lambda item: (item.audio.parent.parts, item.audio.name))


def collect_dataset_items(paths: PathLike | Iterable[PathLike]) -> list[DatasetItem]:
    """Return the recordings among `paths` and under them. A path to a truth file is ignored."""
    items = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        path_items = find_recordings(path) if path.is_dir() else [make_dataset_item(path)]
        if not path_items:
            raise PianotransError(f"{path}: no recordings in this directory")
        items += path_items
    truths = {path for item in items for path in item.truths if path != item.audio}
    items = [item for item in dict.fromkeys(items) if item.audio not in truths]
    if not items:
        raise PianotransError("paths has no recordings; learn needs at least one")
    return items


def make_dataset_item(audio: Path) -> DatasetItem:
    with wrap_file_errors(audio, "cannot be read"):
        names = os.listdir(audio.parent)
    return _pair_with_truths(audio, [x for x in names if _fold_stem(x) == _fold_stem(audio.name)])


def get_truth_suffixes(path: Path) -> tuple[str, ...]:
    """Prefer text in MAPS, whose published scores use it, and MIDI elsewhere."""
    return _TRUTH_SUFFIXES[::-1] if get_maps_piano(path) else _TRUTH_SUFFIXES


def get_maps_piano(path: Path) -> str | None:
    return _find_maps_field(path, MAPS_PIANOS)


def get_maps_category(path: Path) -> str | None:
    return _find_maps_field(path, MAPS_CATEGORIES)


def get_isolated_pitch(path: Path) -> int | None:
    """Return the MIDI pitch in a name such as MAPS_ISOL_NO_F_S1_M66_ENSTDkCl."""
    match = re.match(r"MAPS_ISOL_(?:NO|LG|ST)_.*_M(\d{2,3})_", path.name, re.IGNORECASE)
    return int(match[1]) if match else None


def _find_maps_field(path: Path, choices: tuple[str, ...]) -> str | None:
    """Return the one of `choices` in a MAPS file name, or else the innermost such directory."""
    choice_by_key = {choice.lower(): choice for choice in choices}
    fields = re.split("[_-]", path.stem) if path.name.upper().startswith("MAPS_") else []
    keys = map(str.lower, [*fields[1:2], *fields[-1:], *reversed(path.parent.parts)])
    return next((choice_by_key[key] for key in keys if key in choice_by_key), None)


def walk_directories(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each visible directory once, following symbolic links, with its visible files."""
    visited = set()

    def report_error(error: OSError) -> None:
        emit_warning(f"{error.filename}: {error.strerror}; this directory is skipped")

    for directory, children, names in os.walk(root, onerror=report_error, followlinks=True):
        real_path = os.path.realpath(directory)
        children[:] = [] if real_path in visited else sorted(filter(_is_visible, children))
        if real_path not in visited:
            visited.add(real_path)
            yield Path(directory), sorted(filter(_is_visible, names))


def _select_recordings(directory: Path, siblings: list[str]) -> list[str]:
    """Return the recordings among files with one stem. Evident truth files are not probed."""
    recordings = [x for x in siblings if os.path.splitext(x)[1].lower() in AUDIO_SUFFIXES]
    probed = [x for x in siblings if x not in recordings]
    probed = [x for x in probed if not (recordings and _has_truth_suffix(x))]
    return recordings + [
        x for x in probed if os.path.isfile(directory / x) and has_audio_stream(directory / x)
    ]


def _report_skipped_files(root: Path, paths: list[Path]) -> None:
    if paths:
        names = [path.relative_to(root).as_posix() for path in paths[:_MAX_LISTED_FILES]]
        listing = ", ".join(names + ["..."] * (len(paths) > len(names)))
        count = f"{len(paths)} file{'s' * (len(paths) > 1)}"
        emit_warning(f"{root}: left out {count} with no audio stream: {listing}")


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _has_truth_suffix(name: str) -> bool:
    return name.lower().endswith(_TRUTH_SUFFIXES)


def _fold_stem(name: str) -> str:
    return os.path.splitext(name)[0].casefold()


def _pair_with_truths(audio: Path, siblings: list[str]) -> DatasetItem:
    suffixes = get_truth_suffixes(audio)
    siblings = sorted(siblings, key=lambda name: not name.startswith(audio.stem))
    truths = [name for suffix in suffixes for name in siblings if name.lower().endswith(suffix)]
    return DatasetItem(audio, tuple(audio.with_name(x) for x in truths if x != audio.name))
