"""Performances with their printed notes, and the scores of an engraving against them."""

import csv
import lzma
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.notation.engraving.dataset import make_labels
from models.notation.score_events import read_musicxml
from pianotrans.formats.midi import load_midi
from pianotrans.music.notes import Notes, Pedal
from pianotrans.music.tempo_map import TempoMap
from pianotrans.notation.engraving.engraver import Engraving
from pianotrans.notation.meter import TICKS_PER_QUARTER, TimeSignature
from pianotrans.notation.rhythm.estimation import BAR_DTYPE, BEAT_DTYPE, NoteRole, Rhythm

_SCALES = np.array([1, 2, 1 / 2, 3 / 2, 2 / 3, 4, 1 / 4, 3, 1 / 3, 3 / 4, 4 / 3])
_MAX_LINK_SEC = 0.06


@dataclass(frozen=True, eq=False)
class PrintedPerformance:
    """`printed` has a label for each played note of the score, and `onset_sec` its time.

    `repeat_index` is 1 the first time that a printed note is played.
    """

    name: str
    notes: Notes
    pedal: Pedal
    printed: NDArray[np.void]
    onset_sec: NDArray[np.float64]
    repeat_index: NDArray[np.int64]

    def select_first_pass(self) -> "PrintedPerformance":
        """Leave out the printed notes of repeats."""
        fields = "printed", "onset_sec", "repeat_index"
        return replace(self, **{x: getattr(self, x)[self.repeat_index == 1] for x in fields})

    def find_played_indices(self, notes: Notes) -> NDArray[np.int64]:
        """For each row of `printed`, its index in `notes`, or -1."""
        keys = notes["pitch"] * 1e5 + notes["onset_sec"]
        order, expected = np.argsort(keys), self.printed["pitch"] * 1e5 + self.onset_sec
        nearest = order[np.interp(expected, keys[order], np.arange(len(keys))).round().astype(int)]
        return np.where(abs(keys[nearest] - expected) < _MAX_LINK_SEC, nearest, -1)


def iter_printed_performances(directory: Path) -> Iterator[PrintedPerformance]:
    """Yield each NAME.mid that has NAME.mxl and NAME.align.tsv.xz."""
    for path in sorted(directory.glob("*.align.tsv.xz")):
        name = path.name.removesuffix(".align.tsv.xz")
        with zipfile.ZipFile(directory / f"{name}.mxl") as archive:
            member = next(x for x in archive.namelist() if x.endswith("xml") and "META" not in x)
            events = read_musicxml(archive.read(member))
        labels, rows = make_labels(events), {x: i for i, x in enumerate(events.note_ids)}
        links = []
        with lzma.open(path, "rt") as file:
            for link in csv.DictReader(file, delimiter="\t"):
                note_id, _, repeat = link["xml_id"].rpartition("-")
                if link["onset"] and note_id in rows:
                    label = labels[rows[note_id]]
                    if label["duration"] and label["pitch"] == int(link["pitch"]):
                        links.append((float(link["onset"]), rows[note_id], int(repeat)))
        onset_sec, row, repeat_index = map(np.array, zip(*sorted(links), strict=True))
        played = load_midi(directory / f"{name}.mid")
        yield PrintedPerformance(
            name, played.notes, played.pedal, labels[row], onset_sec, repeat_index
        )


def make_printed_rhythm(reference: PrintedPerformance) -> tuple[Notes, Rhythm]:
    """The played notes of the first pass through the score, with their printed onsets."""
    index = reference.find_played_indices(reference.notes)
    is_kept = (index >= 0) & (reference.repeat_index == 1)
    printed, index = reference.printed[is_kept], index[is_kept]
    bar_start = (printed["onset"] - printed["bar_offset"]).round(2)
    starts, first, bar = np.unique(bar_start, return_index=True, return_inverse=True)
    meters = [TimeSignature(*x) for x in printed[["numerator", "denominator"]][first].tolist()]
    bars = np.array([(0, 0, x.bar_ticks, x.numerator, x.denominator) for x in meters], BAR_DTYPE)
    bars["number"] = 1 + np.arange(len(starts))
    bars["start_tick"] = bars["tick_count"].cumsum() - bars["tick_count"]
    offset = np.round(printed["bar_offset"] * TICKS_PER_QUARTER).astype(int)
    offset = np.where(offset % 4 == 0, offset, (offset + 1) // 3 * 3)  # No free tuplets.
    tick = bars["start_tick"][bar] + np.minimum(offset, bars["tick_count"][bar] - 3)
    rows = np.unique(tick * 128 + printed["pitch"], return_index=True)[1]
    rows = rows[np.unique(index[rows], return_index=True)[1]]
    notes, tick = reference.notes[index[rows]], tick[rows]
    tempo_map = TempoMap.from_anchors(tick / TICKS_PER_QUARTER, notes["onset_sec"])
    beats = np.zeros(len(bars), BEAT_DTYPE)
    beats["tick"] = bars["start_tick"]
    role, is_rolled = np.zeros(len(notes), np.int8), np.zeros(len(notes), bool)
    return notes, Rhythm(tick, role, np.arange(len(notes)), is_rolled, bars, beats, tempo_map)


def compare_notes(
    reference: PrintedPerformance, notes: Notes, rhythm: Rhythm, engraving: Engraving
) -> dict[str, NDArray[np.bool_]]:
    """For each printed note, whether it is written at all, and with each printed property.

    One factor for the piece may scale all lengths, as between 3/8 and 3/4. `position` needs the
    printed beat in a bar of the printed length; in duple time and in 3/8, of twice or half of it.
    """
    index, printed = reference.find_played_indices(notes), reference.printed
    # A sign's main note stands for the notes of its pitch that the sign covers.
    is_main = notes["pitch"][rhythm.main_index] == notes["pitch"]
    main = np.where(
        is_main & (rhythm.role == NoteRole.TRILL), rhythm.main_index, np.arange(len(notes))
    )
    written, measures = engraving.notes[main[index]], engraving.measures
    is_found = (index >= 0) & ((written["duration_ticks"] > 0) | (written["ornament"] == "grace"))
    bar = np.searchsorted([x.start_tick for x in measures], written["onset_tick"], "right") - 1
    bars = [(x.downbeat_tick, x.time_signature.bar_ticks, x.key.fifths) for x in measures]
    downbeat_tick, bar_ticks, fifths = np.array(bars)[bar].T
    printed_gap = np.diff(printed["onset"]) * TICKS_PER_QUARTER
    errors = np.diff(written["onset_tick"]) - _SCALES[:, None] * printed_gap
    scale = TICKS_PER_QUARTER * _SCALES[(abs(errors) < 0.5).sum(axis=1).argmax()]
    printed_ticks = scale * 4 * printed["numerator"].astype(int) / printed["denominator"]
    octaves, period = abs(np.log2(bar_ticks / printed_ticks)), np.minimum(bar_ticks, printed_ticks)
    is_duple = (printed["numerator"] % 2 == 0) | (printed["denominator"] == 8)
    shift = written["onset_tick"] - downbeat_tick - scale * printed["bar_offset"]
    masks = {
        "value": abs(written["duration_ticks"] - scale * printed["duration"]) < 0.5,
        "staff": written["staff"] == printed["staff"],
        "spelling": written["tonal_pitch_class"] == printed["tonal_pitch_class"],
        "key": fifths == printed["fifths"],
        "position": ((octaves < 0.01) | (is_duple & (abs(octaves - 1) < 0.01)))
        & (abs((shift + period / 2) % period - period / 2) < 0.5),
    }
    return {name: mask & is_found for name, mask in masks.items()} | {"written": is_found}


def score_engraving(
    reference: PrintedPerformance, notes: Notes, rhythm: Rhythm, engraving: Engraving
) -> dict[str, float]:
    """Per cent of the notes that are as printed, and of the bars in which all are (`exact`)."""
    masks, printed = compare_notes(reference, notes, rhythm, engraving), reference.printed
    bar_start = (printed["onset"] - printed["bar_offset"]).round(2)
    bar = np.unique(bar_start + 1e6 * reference.repeat_index, return_inverse=True)[1]
    is_exact = masks["position"] & masks["value"] & masks["staff"] & masks["spelling"]
    masks = {"exact": np.bincount(bar, ~is_exact) == 0} | masks
    return {name: 100 * float(mask.mean()) for name, mask in masks.items()}
