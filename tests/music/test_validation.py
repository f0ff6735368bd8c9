from pathlib import Path

import numpy as np
import pytest

import pianotrans
from pianotrans import Performance, PianotransError
from pianotrans.music.notes import make_pedal
from tests.synthesis import TUNE


@pytest.mark.parametrize("suffix", [".mid", ".json", ".csv", ".txt", ".lab"])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("velocity", 140),
        ("velocity", -1),
        ("pitch", 109),
        ("pitch", 20),
        ("onset_sec", -0.5),
        ("duration_sec", np.nan),
        ("sounding_sec", np.inf),
    ],
)
def test_save_rejects_invalid_note_by_field_and_value(suffix, field, value):
    performance = Performance(TUNE.copy())
    performance.notes[field][2] = value
    with pytest.raises(PianotransError, match=f"note 3 has {field} {value};"):
        performance.save(f"a{suffix}")
    assert not list(Path().iterdir())


def test_save_rejects_overlapping_pedal_presses():
    with pytest.raises(PianotransError, match=r"pedal press 2 has down_sec 1\.5"):
        Performance(TUNE, make_pedal([1, 1.5], [2, 3])).save("a.mid")


def test_pitch_outside_keyboard_in_source_file_is_saved():
    Path("a.csv").write_text("onset,offset,pitch\n0,1,12\n")
    pianotrans.load("a.csv").select(0, 5).save("a.mid")
    assert pianotrans.load("a.mid").notes["pitch"].tolist() == [12]
