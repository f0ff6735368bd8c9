import numpy as np
import pytest
import soundfile

from pianotrans import Performance
from tests.synthesis import RATE, TUNE, synthesize_notes

LAYOUT = [
    "MAPS_ENSTDkCl_2/ENSTDkCl/MUS/MAPS_MUS-a_ENSTDkCl",
    "MAPS_ENSTDkCl_2/ENSTDkCl/MUS/MAPS_MUS-b_ENSTDkCl",
    "MAPS_ENSTDkCl_1/ENSTDkCl/ISOL/NO/MAPS_ISOL_NO_F_S0_M60_ENSTDkCl",
    "AkPnBcht/MUS/MAPS_MUS-a_AkPnBcht",
]


@pytest.fixture
def maps(tmp_path, tune):
    for index, name in enumerate(LAYOUT):
        stem = tmp_path / "MAPS" / name
        stem.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{stem}.wav", tune, RATE)
        Performance(TUNE[: 5 - index]).save(f"{stem}.txt", f"{stem}.mid")
    return tmp_path / "MAPS"


@pytest.fixture(scope="session")
def large_dataset(tmp_path_factory):
    """A read-only directory whose batch runs long enough to be interrupted."""
    directory = tmp_path_factory.mktemp("large_dataset")
    for index in range(12):
        notes = TUNE.copy()
        notes["pitch"] += index
        soundfile.write(directory / f"{index}.wav", np.tile(synthesize_notes(notes), 5), RATE)
    return directory
