"""Beams. Renderers draw only those that the file states."""

from itertools import groupby

from pianotrans.notation.engraving.score import Symbol
from pianotrans.notation.meter import TICKS_PER_QUARTER, TimeSignature

_EIGHTH_TICKS = TICKS_PER_QUARTER // 2


def add_beams(symbols: list[Symbol], signature: TimeSignature) -> None:
    """Beam one voice of a measure by beat, and plain eighths by half note or by bar of 3/4."""
    if signature.is_compound:
        short = long = signature.beat_ticks
    elif signature.denominator >= 8:
        short = long = signature.bar_ticks if signature.numerator <= 3 else 2 * signature.beat_ticks
    else:
        short = TICKS_PER_QUARTER
        long = signature.bar_ticks if signature.bar_ticks == 3 * short else 2 * short
    for _, grouped in groupby(symbols, lambda symbol: symbol.value.offset // long):
        group = list(grouped)
        is_plain = [symbol.value.ticks for symbol in group] == [_EIGHTH_TICKS] * (
            long // _EIGHTH_TICKS
        )
        unit = long if is_plain and all(symbol.noteheads for symbol in group[1:]) else short
        for index, run in groupby(group, lambda symbol: _get_beam_index(symbol, unit)):  # noqa: B023
            if index is not None:
                beam_symbols(list(run))


def _get_beam_index(symbol: Symbol, unit: int) -> int | None:
    return symbol.value.offset // unit if symbol.noteheads and symbol.value.beam_count else None


def beam_symbols(symbols: list[Symbol]) -> None:
    """Join `symbols` under one beam. A lone shorter beam is a hook towards its metrical partner."""
    if len(symbols) < 2:
        return
    counts = [0, *(symbol.value.beam_count for symbol in symbols), 0]
    for index, symbol in enumerate(symbols, 1):
        beams = []
        for level in range(1, counts[index] + 1):
            has_previous, has_next = counts[index - 1] >= level, counts[index + 1] >= level
            if has_previous or has_next:
                beams.append("begin" if not has_previous else "continue" if has_next else "end")
            else:
                is_strong = symbol.value.offset % (2 * symbol.value.ticks) == 0
                is_forward = index == 1 or (is_strong and index < len(symbols))
                beams.append("forward hook" if is_forward else "backward hook")
        symbol.beams = tuple(beams)
