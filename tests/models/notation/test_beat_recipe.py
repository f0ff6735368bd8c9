import io
import tarfile

import numpy as np
import pytest

from models.notation.arrangement import arrange_piece, rebar_piece
from models.notation.corpus import load_corpus
from models.notation.examples import compute_true_units
from models.notation.score_events import Mark, read_kern
from models.notation.simulation import simulate_performance
from models.notation.transcription_errors import add_transcription_errors
from pianotrans.notation.rhythm import beat_network, periodicity
from pianotrans.notation.rhythm.beat_features import group_onsets

HEADER = "**kern\t**kern\n*M3/4\t*M3/4\n*MM100\t*MM100\n4r\t4g\n"
BAR = "=\t=\n4C\t[4.cc\n4E 4G\t.\n.\t8cc]\n.\t8qee\n4E 4G\t12dd\n.\t12b\n.\t12g\n"


@pytest.fixture
def pieces(tmp_path):
    content = (HEADER + 30 * BAR).encode()
    rows = [
        ("chopin/a.krn", "", ""),
        ("chopin/b.krn", "yes", ""),
        ("chopin/c.krn", "", "chopin/b.krn"),
        ("chopin/038-1.krn", "", ""),
    ]
    with tarfile.open(tmp_path / "scores.tar.xz", "w:xz") as archive:
        for name, _, _ in rows:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    lines = [
        "file\tin_asap\tsame_piece_as\tarchive",
        *("\t".join([*row, "scores.tar.xz"]) for row in rows),
    ]
    (tmp_path / "MANIFEST.tsv").write_text("\n".join(lines))
    return load_corpus(tmp_path, tmp_path / "cache")


def test_kern_reader_merges_ties_and_times_triplets():
    events = read_kern((HEADER + BAR).encode())
    melody = [note for note in events.notes if not note[4] & Mark.LEFT_HAND]
    expected = [
        (0, 1, 67),
        (1, 2, 72),
        (3, 0, 76),
        (3, 1 / 3, 74),
        (10 / 3, 1 / 3, 71),
        (11 / 3, 1 / 3, 67),
    ]
    np.testing.assert_allclose(np.array(melody)[:, :3], expected)
    np.testing.assert_allclose(events.bars, [(0, 1, 3, 4), (1, 3, 3, 4)])


def test_corpus_excludes_measured_pieces_and_their_other_editions(pieces):
    assert [piece.name for piece in pieces] == ["chopin/a.krn"]


def test_simulated_targets_keep_the_upbeat_and_the_triplets(pieces):
    performance = simulate_performance(pieces[0], np.random.default_rng(0), rubato=0.3)
    groups = group_onsets(performance.notes["onset_sec"])
    unit, _ = compute_true_units(pieces[0], performance, groups)
    assert unit[0] == 2 * 144
    assert set(unit % 432) == {0, 144, 288, 336, 384}


def test_arrangements_vary_notes_within_the_same_bars_and_pitch_classes(pieces):
    generator, piece = np.random.default_rng(0), pieces[0]
    arrangements = [arrange_piece(piece, generator) for _ in range(40)]
    note_counts = [len(arrangement.notes) for arrangement in arrangements]
    assert min(note_counts) < len(piece.notes) < max(note_counts)
    for arrangement in arrangements:
        assert arrangement.beats is piece.beats
        assert (np.diff(arrangement.notes["position"]) >= 0).all()
        assert set(arrangement.notes["pitch"] % 12) <= set(piece.notes["pitch"] % 12)


def test_rebarring_writes_triplets_in_three_four_as_nine_eight(pieces):
    rebarred = rebar_piece(pieces[0], np.random.default_rng(0))
    assert set(rebarred.beats[["beat_count", "is_compound"]].tolist()) == {(3, True)}
    assert rebarred.notes["position"].tolist() == pieces[0].notes["position"].tolist()


def test_transcription_errors_drop_soft_notes_most_and_keep_the_pedal_ordered(pieces):
    generator, missed_velocities = np.random.default_rng(0), []
    performance = simulate_performance(pieces[0], generator)
    notes = performance.notes
    for _ in range(20):
        heard = add_transcription_errors(performance, generator)
        is_heard = np.isin(notes[["position", "pitch"]], heard.notes[["position", "pitch"]])
        missed_velocities += notes["velocity"][~is_heard].tolist()
        assert (np.diff(heard.pedal.view(float)) >= 0).all()
    assert np.mean(missed_velocities) < notes["velocity"].mean() - 2


def test_exported_network_matches_pytorch(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from models.notation.network import export_network, import_network

    network = import_network(beat_network.MODEL_PATH)
    export_network(network, tmp_path / "beats.onnx")
    monkeypatch.setattr(beat_network, "MODEL_PATH", tmp_path / "beats.onnx")
    inputs = np.random.default_rng(0).random((50, network.embed.in_features), np.float32)
    phase = beat_network.predict_classes(inputs[:, :9], inputs[:, 9:])["phase"]
    expected = network(torch.from_numpy(inputs)[:, None])[:, 0, : phase.shape[1]].log_softmax(1)
    np.testing.assert_allclose(phase, expected.detach(), atol=2e-3)


def test_recipe_is_seeded_and_builds_both_models(pieces, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the train extra")
    from models.notation.meter_training import train_meter_model
    from models.notation.training import train_network

    monkeypatch.setattr("models.notation.training.BATCH_SIZE", 2)
    monkeypatch.setattr("models.notation.training.CROP_LENGTH", 32)
    contents = []
    for directory in (tmp_path / "first", tmp_path / "second"):
        directory.mkdir()
        contents.append(train_network(pieces, directory, 1e-9, seed=0, initial=None).read_bytes())
    assert contents[0] == contents[1]
    train_meter_model(pieces, tmp_path / "meter.npz", seed=0, excerpt_count=3, step_count=2)
    with np.load(tmp_path / "meter.npz") as built, np.load(periodicity.WEIGHTS_PATH) as shipped:
        assert {k: v.shape for k, v in built.items()} == {k: v.shape for k, v in shipped.items()}
