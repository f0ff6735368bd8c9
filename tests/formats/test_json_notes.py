from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans import PianotransError

FIRST_RELEASE_JSON = (
    '{"pianotrans_notes": 1, "title": "take", "tuning_hz": 441.5, "start_sec": 0.0, '
    '"end_sec": 3.0, "notes": [{"onset_sec": 0.5, "duration_sec": 0.25, "sounding_sec": 1.5, '
    '"pitch": 60, "velocity": 70, "confidence": 0.75}], '
    '"pedal": [{"down_sec": 0.625, "up_sec": 2.0}]}\n'
)


def test_round_trip_preserves_every_field(mozart):
    mozart.save("a.json")
    loaded = pianotrans.load("a.json")
    for field in ("notes", "pedal", "title", "tuning_hz", "start_sec", "end_sec"):
        np.testing.assert_array_equal(getattr(loaded, field), getattr(mozart, field))


def test_first_release_format_loads_every_field():
    Path("a.json").write_text(FIRST_RELEASE_JSON)
    loaded = pianotrans.load("a.json")
    assert loaded.notes.tolist() == [(0.5, 0.25, 1.5, 60, 70, 0.75)]
    assert loaded.pedal.tolist() == [(0.625, 2)]
    assert (loaded.title, loaded.tuning_hz, loaded.start_sec, loaded.end_sec) == (
        "take",
        441.5,
        0,
        3,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (FIRST_RELEASE_JSON, "[1, 2]", "not a JSON file of notes"),
        ("0.75}", "0.75,}", "invalid JSON: .* line 1 column"),
        ('notes": 1', 'notes": 2', r"unsupported format version 2 \(maximum 1\)"),
        ('"up_sec": 2.0', '"up_sec": 0.5', "pedal press 1 has up_sec 0.5"),
        ('"pitch": 60', '"pitch": null', "pitch is None, not a number"),
        ('"pedal"', '"pedals"', "the key 'pedal' is missing"),
        ('"end_sec": 3.0', '"end_sec": -3', "end_sec -3"),
    ],
)
def test_invalid_file_error_names_cause(old, new, message):
    Path("a.json").write_text(FIRST_RELEASE_JSON.replace(old, new))
    with pytest.raises(PianotransError, match=message):
        pianotrans.load("a.json")
