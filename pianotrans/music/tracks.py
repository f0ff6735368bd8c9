"""The track, channel and program of each note of a MIDI file, and which tracks are the piano."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pianotrans.music.notes import Notes
from pianotrans.runtime.errors import PianotransError, emit_warning

TrackSelection = str | int | Iterable[int] | None

TRACK_ROW_DTYPE = np.dtype(
    [("onset_sec", "f8"), ("pitch", "i2"), ("track", "i4"), ("channel", "i2"), ("program", "i2")]
)
NO_TRACK = 0
# General MIDI programs in order of preference: pianos and harpsichords, then celesta and organs.
_KEYBOARD_PROGRAMS = (range(8), (8, *range(16, 21)))


@dataclass(frozen=True, eq=False)
class Tracks:
    """Tracks are numbered from 1, after a leading tempo track. A file's only track is by channel.

    Attributes:
        rows: onset_sec, pitch, track, channel (from 0) and program (from 0) of each note.
        names: The name of each track that has one, by number.
    """

    rows: NDArray[np.void]
    names: dict[int, str]

    def find_rows(self, notes: Notes) -> NDArray[np.void]:
        """Return the row of each of `notes`. A note that was added or moved has NO_TRACK."""
        indices: dict[tuple, deque[int]] = defaultdict(deque)
        for index, key in enumerate(self.rows[["onset_sec", "pitch"]].tolist()):
            indices[key].append(index)
        keys = notes[["onset_sec", "pitch"]].tolist()
        padded = np.r_[self.rows, np.zeros(1, TRACK_ROW_DTYPE)]
        return padded[[indices[key].popleft() if indices[key] else -1 for key in keys]]

    def find_piano(self, selection: TrackSelection, name: object) -> NDArray[np.bool_]:
        """Return a mask over `rows`: the tracks in `selection`, or by default the keyboards.

        The default warns if it omits a note, and omits none if there is no keyboard program.
        """
        tracks = self.rows["track"]
        if (numbers := parse_track_numbers(selection)) is not None:
            if missing := sorted(set(numbers) - set(tracks.tolist())):
                raise PianotransError(
                    f"{name}: track {missing[0]} has no notes; there are {self._format(tracks)}"
                )
            return np.isin(tracks, numbers)
        masks = (np.isin(self.rows["program"], programs) for programs in _KEYBOARD_PROGRAMS)
        mask = next(filter(np.any, masks), np.ones(len(tracks), bool))
        if not mask.all():
            emit_warning(
                f"{name}: using the keyboard tracks {self._format(tracks[mask])}, and not the "
                f"other instruments in {self._format(tracks[~mask])}; --tracks overrides this"
            )
        return mask

    def _format(self, tracks: NDArray) -> str:
        return ", ".join(
            f"{x} ({self.names[x]})" if x in self.names else str(x)
            for x in np.unique(tracks).tolist()
        )


def parse_track_numbers(selection: TrackSelection) -> list[int] | None:
    """Convert "1,2", a number or an iterable of numbers to a list."""
    if selection is None:
        return None
    items = selection.split(",") if isinstance(selection, str) else selection
    texts = [str(x).strip() for x in (items if isinstance(items, Iterable) else [items])]
    if not texts or not all(text.isdecimal() and len(text) < 6 for text in texts):
        raise PianotransError(f"tracks must be track numbers such as 1,2, not {selection!r}")
    return list(map(int, texts))
