"""A small piano roll as SVG, for notebooks. It does not import Matplotlib."""

import numpy as np

from pianotrans.music.sequence import NoteSequence

_WIDTH, _ROW_HEIGHT = 720, 2


def render_piano_roll_svg(sequence: NoteSequence) -> str:
    notes = sequence.notes
    scale = _WIDTH / max(sequence.end_sec - sequence.start_sec, 1e-3)
    x, length = (notes["onset_sec"] - sequence.start_sec) * scale, notes["duration_sec"] * scale
    y = (110 - notes["pitch"]) * _ROW_HEIGHT
    bars = np.unique(np.column_stack([x, y, np.maximum(length, 1)]).round().astype(int), axis=0)
    path = "".join(f"M{left} {top}h{width}" for left, top, width in bars.tolist())
    return (
        f'<svg width="{_WIDTH}" height="{91 * _ROW_HEIGHT}" style="border:1px solid #8884">'
        f'<path d="{path}" stroke="#2b83d0" stroke-width="{_ROW_HEIGHT}"/></svg>'
    )
