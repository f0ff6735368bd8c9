import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pianotrans
from pianotrans import Performance, PianotransError, PianotransWarning
from pianotrans.music.notes import make_notes
from pianotrans.templates.piano import load_default_piano
from tests.synthesis import (
    DATA,
    RATE,
    SAMPLES,
    TUNE,
    compute_onset_f1,
    run_command,
    synthesize_notes,
)


def compute_loss(source, piano, **options):
    result = pianotrans.transcribe(source, piano=piano, adapt=False, **options)
    V, _, H, *_ = result.factors()
    return result.source_recording.get_factorization(0, result.end_sec).compute_loss(V, H)


@pytest.mark.parametrize("with_truth", [True, False])
def test_learned_profile_reduces_kl_on_held_out_piece(with_truth):
    for name in ["schubert.wav", "schubert.mid"][: 1 + with_truth]:
        shutil.copy(SAMPLES / name, name)
    piano = pianotrans.learn("schubert.wav")
    assert piano.strikes.sum() > 250
    assert compute_loss(SAMPLES / "mozart.wav", piano) < 0.95 * compute_loss(
        SAMPLES / "mozart.wav", None
    )


def test_learn_from_directory_of_maps_isolated_notes(wav):
    directory = Path("ENSTDkCl/ISOL/NO")
    directory.mkdir(parents=True)
    for pitch in TUNE["pitch"]:
        note, stem = make_notes([0.5], [2], [pitch], 70), f"MAPS_ISOL_NO_M_S0_M{pitch}_ENSTDkCl"
        soundfile.write(directory / f"{stem}.wav", synthesize_notes(note), RATE)
        if pitch > 60:
            Performance(note).save(directory / f"{stem}.txt")
    assert (
        "5 strikes on 5 of 88 keys"
        in run_command("learn", "ENSTDkCl/ISOL", "-o", "my.piano").stderr
    )
    piano = pianotrans.load_piano("my.piano")
    changed = (
        np.flatnonzero((piano.templates != load_default_piano().templates).any(axis=0)[:88]) + 21
    )
    assert changed.tolist() == sorted(TUNE["pitch"])
    assert compute_loss(wav, piano) < 0.7 * compute_loss(wav, None)
    run_command("transcribe", wav, "--piano", "my.piano", "-o", "out.mid")
    assert compute_onset_f1(TUNE, pianotrans.load("out.mid")) == 1


@pytest.mark.skipif(not DATA.exists(), reason="needs the sampled pianos")
def test_learn_from_sampled_piano_with_maps_names():
    Path("ISOL").mkdir()
    paths = sorted((DATA / "pianos" / "upright_kw").glob("*_100.ogg"))
    pitches = [int(path.stem.split("_")[0]) for path in paths]
    for path, pitch in zip(paths, pitches, strict=True):
        samples, rate = soundfile.read(path)
        name = f"ISOL/MAPS_ISOL_NO_F_S0_M{pitch}_ENSTDkCl.wav"
        soundfile.write(name, np.pad(samples[: 2 * rate], (rate // 2, 0)), rate)
    piano = pianotrans.learn("ISOL")
    assert (np.flatnonzero(piano.strikes) + 21).tolist() == sorted(pitches)
    assert compute_loss(SAMPLES / "mozart.wav", piano) < compute_loss(SAMPLES / "mozart.wav", None)


def test_profile_stores_low_tuning():
    soundfile.write("low.wav", synthesize_notes(TUNE, cents=-101), RATE)
    assert (
        compute_onset_f1(
            TUNE, pianotrans.transcribe("low.wav", piano=pianotrans.learn("low.wav", tuning=415))
        )
        == 1
    )


def test_mismatched_truth_file_is_ignored():
    shutil.copy(SAMPLES / "mozart.wav", "piece.wav")
    shutil.copy(SAMPLES / "chopin.mid", "piece.mid")
    with pytest.warns(PianotransWarning, match="matches only .* and is ignored"):
        pianotrans.learn("piece.wav")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"pianotrans_profile": 2}, "unsupported profile version 2"),
        ({"templates": np.array([{}], object)}, "not a piano profile"),
        ({"templates": np.zeros((9000, 1000))}, "over the limit of 16 MiB"),
        ({"tuning_hz": np.nan}, "not a piano profile"),
    ],
)
def test_invalid_profile_is_rejected(change, cause):
    load_default_piano().save("good.npz")
    np.savez_compressed("bad.npz", **dict(np.load("good.npz")) | change)
    with pytest.raises(PianotransError, match=cause):
        pianotrans.load_piano("bad.npz")
