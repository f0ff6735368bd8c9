"""Selection of the recordings of a batch, and the output path of each."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pianotrans.batch.installation import compute_sha256
from pianotrans.batch.output_directory import RUN_LEVEL_FILES, STATE_DIRECTORY
from pianotrans.batch.settings import BatchSettings
from pianotrans.datasets import recordings as datasets
from pianotrans.datasets.recordings import DatasetItem
from pianotrans.outputs.signature import read_recording_id
from pianotrans.outputs.writing import strip_kept_suffix
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.paths import make_absolute


@dataclass(frozen=True, slots=True)
class Job:
    """One recording. Paths are absolute, so that they are valid on any machine of a cluster."""

    name: str  # The recording's path relative to the input directory.
    item: DatasetItem
    audio_size: int
    output_directory: Path
    midi_name: str  # Relative to `output_directory`.
    settings: BatchSettings

    @property
    def midi_path(self) -> Path:
        return self.output_directory / self.midi_name

    @property
    def record_path(self) -> Path:
        name_hash = compute_sha256(os.fsencode(self.name))[:32]
        return self.output_directory / STATE_DIRECTORY / f"{name_hash}.json"


def find_jobs(
    input_directory: Path,
    output_directory: Path,
    settings: BatchSettings,
    instruments: str | Iterable[str],
    categories: str | Iterable[str],
) -> list[Job]:
    pianos = _parse_choices("instrument", instruments, datasets.MAPS_PIANOS)
    categories = _parse_choices("category", categories, datasets.MAPS_CATEGORIES)
    if not input_directory.is_dir():
        raise PianotransError(f"{input_directory}: not a directory")
    root, output_directory = (Path(make_absolute(x)) for x in (input_directory, output_directory))
    is_output = partial(_is_batch_output, Path(os.path.realpath(output_directory)))
    items = {
        item.audio.relative_to(root).as_posix(): item
        for item in datasets.find_recordings(root, is_output)
    }
    stem_counts = Counter(os.path.splitext(name)[0].casefold() for name in items)
    folded_names = {name.casefold() for name in items}
    jobs = []
    for name, item in items.items():
        if pianos and datasets.get_maps_piano(item.audio) not in pianos:
            continue
        if categories and datasets.get_maps_category(item.audio) not in categories:
            continue
        stem = os.path.splitext(name)[0]
        if stem_counts[stem.casefold()] > 1 or stem.casefold() in folded_names:
            stem = name
        while _is_truth(output_directory / f"{stem}.mid", item):
            stem += ".transcribed"
            while stem.casefold() in stem_counts:
                stem += ".transcribed"
        audio_size = item.audio.stat().st_size if os.path.exists(item.audio) else 0
        jobs.append(Job(name, item, audio_size, output_directory, f"{stem}.mid", settings))
    if not jobs:
        selection = f" of {' '.join([*pianos, *categories])}" if pianos or categories else ""
        raise PianotransError(f"{input_directory}: no recordings{selection} in this directory")
    return jobs


def _parse_choices(
    parameter: str, values: str | Iterable[str], choices: tuple[str, ...]
) -> list[str]:
    """Split `values` at commas and spaces, and match each to `choices`, ignoring case."""
    choice_by_key = {choice.lower(): choice for choice in choices}
    words = (values if isinstance(values, str) else ",".join(values)).replace(",", " ").split()
    for word in words:
        if word.lower() not in choice_by_key:
            raise PianotransError(f"{parameter} must be one of {', '.join(choices)}, not {word!r}")
    return [choice_by_key[word.lower()] for word in words]


def _is_batch_output(output_directory: Path, path: Path) -> bool:
    """Return whether `path` has the name and the location of a file that a batch writes."""
    name = strip_kept_suffix(path.name)
    if name not in RUN_LEVEL_FILES and not name.endswith(".mid"):
        return False
    return path.parent.resolve().is_relative_to(output_directory)


def _is_truth(midi_path: Path, item: DatasetItem) -> bool:
    """Return whether `midi_path` is no transcription, and is beside a recording or its truth."""
    if not os.path.exists(midi_path):
        return False
    with suppress(PianotransError):
        if read_recording_id(midi_path) is not None:
            return False
    suffixes = (case for suffix in datasets.AUDIO_SUFFIXES for case in (suffix, suffix.upper()))
    return any(os.path.exists(midi_path.with_suffix(suffix)) for suffix in suffixes) or any(
        os.path.exists(path) and midi_path.samefile(path) for path in item.truths
    )
