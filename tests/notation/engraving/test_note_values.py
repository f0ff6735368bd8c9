from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

from pianotrans.notation.engraving.note_values import list_metrical_units, notate_voice
from pianotrans.notation.meter import TimeSignature


def notate_intervals(meter, edges, is_rest=False):
    signature = TimeSignature(*meter)
    units = list_metrical_units(signature.bar_ticks, signature.beat_ticks)
    return notate_voice(tuple(edges), (is_rest,) * (len(edges) - 1), units)


def format_values(values):
    return "~".join(
        f"{value.denominator:g}{'.' * value.is_dotted}{'t' * bool(value.tuplet_span)}"
        for value in values
    )


@pytest.mark.parametrize(
    ("meter", "edges", "expected"),
    [
        ((4, 4), [0, 192], "1"),
        ((4, 4), [0, 48, 144, 192], "4 2 4"),
        ((4, 4), [0, 72, 120, 192], "4. 8~8 4."),
        ((4, 4), [0, 72, 192], "4. 8~2"),
        ((4, 4), [0, 32, 64, 96, 192], "4t 4t 4t 2"),
        ((2, 4), [0, 24, 72, 96], "8 4 8"),
        ((2, 4), [0, 36, 48, 96], "8. 16 4"),
        ((2, 4), [0, 16, 32, 96], "8t 8t 8t~4"),
        ((2, 4), [0, 32, 48, 56, 64, 72, 96], "4t 8t 16t 16t 16t 8"),
        ((3, 4), [0, 48, 144], "4 2"),
        ((3, 4), [0, 72, 96, 144], "4. 8 4"),
        ((3, 4), [0, 72, 144], "4. 8~4"),
        ((6, 8), [0, 96, 144], "4.~8 4"),
        ((6, 8), [0, 36, 48, 72, 144], "8. 16 8 4."),
        ((9, 8), [0, 216], "2.~4."),
        ((5, 4), [0, 240], "1~4"),
        ((4, 2), [0, 384], "0.5"),
    ],
)
def test_notes_are_split_where_the_meter_needs_it(meter, edges, expected):
    assert " ".join(map(format_values, notate_intervals(meter, edges))) == expected


@pytest.mark.parametrize(
    ("meter", "edges", "expected"),
    [
        ((4, 4), [48, 192], "4~2"),
        ((4, 4), [0, 144], "2~4"),
        ((3, 4), [48, 144], "4~4"),
        ((6, 8), [0, 48], "4"),
        ((6, 8), [24, 144], "8~8~4."),
    ],
)
def test_rests_never_hide_a_beat(meter, edges, expected):
    assert format_values(notate_intervals(meter, edges, is_rest=True)[0]) == expected


@settings(max_examples=300)
@given(st.integers(1, 12), st.sampled_from([1, 2, 4, 8, 16, 32]), st.booleans(), st.data())
def test_values_tile_any_intervals(numerator, denominator, is_rest, data):
    bar_ticks = TimeSignature(numerator, denominator).bar_ticks
    edges = sorted({0, bar_ticks, *data.draw(st.lists(st.integers(0, bar_ticks), max_size=8))})
    intervals = notate_intervals((numerator, denominator), edges, is_rest)
    for (start, end), values in zip(pairwise(edges), intervals, strict=True):
        assert [x.offset for x in values] == [start, *(x.offset + x.ticks for x in values[:-1])]
        assert sum(value.ticks for value in values) == end - start
        for value in values:
            written = 192 / value.denominator * (1.5 if value.is_dotted else 1)
            assert written == value.ticks * (1.5 if value.tuplet_span else 1)
