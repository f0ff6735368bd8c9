import io
import tarfile
from dataclasses import replace

import numpy as np
import pytest

from models.notation.corpus import load_corpus
from models.notation.rhythm.arrangement import arrange_piece
from models.notation.rhythm.composition import compose_piece
from models.notation.rhythm.examples import compute_true_units, generate_batches
from models.notation.rhythm.excerpts import add_restart, rebar_piece
from models.notation.rhythm.players import Player
from models.notation.rhythm.simulation import simulate_performance
from models.notation.rhythm.songs import arrange_song
from models.notation.rhythm.transcription_errors import add_transcription_errors
from models.notation.score_events import Mark, read_kern
from pianotrans.notation.rhythm import beat_network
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
    performance = simulate_performance(pieces[0], Player(rubato=0.3), np.random.default_rng(0))
    groups = group_onsets(performance.notes)
    unit, _ = compute_true_units(performance, groups)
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
    performance = simulate_performance(pieces[0], Player(rubato=0.7), generator)
    notes = performance.notes
    for _ in range(20):
        heard = add_transcription_errors(performance, generator)
        is_heard = np.isin(notes[["position", "pitch"]], heard.notes[["position", "pitch"]])
        missed_velocities += notes["velocity"][~is_heard].tolist()
        assert (np.diff(heard.pedal.view(float)) >= 0).all()
    assert np.mean(missed_velocities) < notes["velocity"].mean() - 2


def test_songs_are_arranged_without_their_chord_symbols_and_within_their_bars():
    generator = np.random.default_rng(0)
    songs = [arrange_song(compose_piece(generator), generator) for _ in range(40)]
    assert {song.is_swung for song in songs} == {False, True}
    for song in songs:
        assert not (song.notes["marks"] & Mark.HARMONY).any()
        assert 0 <= song.notes["position"].min() <= song.notes["position"].max() < len(song.beats)


def test_swung_eighths_are_played_late_and_keep_their_written_positions(pieces):
    notes = pieces[0].notes[:64].copy()
    notes["position"], notes["duration"], notes["marks"] = np.arange(64) / 2, 0.5, 0
    piece = replace(pieces[0], notes=notes, is_swung=True)
    played = simulate_performance(piece, Player(0, looseness=0), np.random.default_rng(0)).notes
    assert played["position"].tolist() == notes["position"].tolist()
    interval_sec = np.diff(played["onset_sec"])
    assert (interval_sec[:-1:2] > 1.3 * interval_sec[1::2]).all()


def test_restart_adds_a_whole_bar(pieces):
    restarted, position = add_restart(pieces[0], np.random.default_rng(0))
    assert restarted.beats["index"].tolist() == [0, 1, 2, *pieces[0].beats["index"]]
    assert position % 3 == 0
    assert restarted.notes["position"][-1] == pytest.approx(pieces[0].notes["position"][-1] + 3)


def test_exported_networks_match_pytorch(pieces, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from models.notation.rhythm.export import export_networks, import_networks
    from models.notation.rhythm.network import RhythmNetworks

    batch = next(generate_batches(pieces, np.random.default_rng(0), 1, 50))
    inputs = [batch[name][:, 0].astype(np.float32) for name in ("features", "conditions", "values")]
    networks = RhythmNetworks(*(x.shape[-1] for x in inputs))
    import_networks(networks, beat_network.MODEL_DIRECTORY)
    export_networks(networks, tmp_path)
    monkeypatch.setattr(beat_network, "MODEL_DIRECTORY", tmp_path)
    with torch.no_grad():
        logits, ranks = networks({name: torch.from_numpy(x) for name, x in batch.items()})
    phase = beat_network.predict_classes(*inputs[:2])["phase"]
    np.testing.assert_allclose(phase, logits[:, 0, : phase.shape[1]].softmax(1), atol=1e-4)
    readings = [(batch["categories"][:, 0, i].astype(np.int64), inputs[2][:, i]) for i in range(4)]
    actual = beat_network.predict_correctness(inputs[0], readings)
    np.testing.assert_allclose(actual, ranks[:, 0], atol=2e-3)


def test_recipe_is_seeded(pieces, tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the train extra")
    from models.notation.rhythm import training

    for name, value in {"BATCH_SIZE": 2, "CROP_LENGTH": 32, "_HELD_OUT_BATCH_COUNT": 1}.items():
        monkeypatch.setattr(training, name, value)
    contents = []
    for directory in (tmp_path / "first", tmp_path / "second"):
        directory.mkdir()
        training.train_networks(pieces, directory, 1e-9, seed=0)
        contents.append([(directory / x).read_bytes() for x in ("beats.onnx", "readings.onnx")])
    assert contents[0] == contents[1]
