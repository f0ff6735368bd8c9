import io
import tarfile
from pathlib import Path

import numpy as np
import pytest

from models.notation.engraving.dataset import Piece, load_pieces
from models.notation.engraving.readers import read_kern, read_musicxml
from pianotrans.notation.engraving import networks as engraving_networks
from pianotrans.notation.printing.musicxml import encode_musicxml
from tests.notation.scores import engrave_rows, make_line

KERN = b"""**kern\t**kern
*staff2\t*staff1
*k[b-]\t*k[b-]
*M3/4\t*M3/4
4r\t4cc
=1\t=1
*\t*^
2.F\t8qdd\t.
.\t[2.b-\t4f#
.\t.\t2g
*\t*v\t*v
=2\t=2
2.C 2.G\t2.b-]
*-\t*-
"""


@pytest.fixture(scope="module")
def musicxml():
    rows = make_line([74, 76, 78, 79, 81, 79] * 32, 0.5) + make_line([50, 45] * 16, 3)
    return encode_musicxml(engrave_rows(rows).measures, "")


def test_kern_reader_merges_ties_and_skips_grace_notes():
    labels = read_kern(KERN)
    fields = ["onset", "duration", "pitch", "staff", "tonal_pitch_class", "bar_offset"]
    assert sorted(labels[fields].tolist()) == [
        (0, 1, 72, 0, 0, 2),
        (1, 1, 66, 0, 6, 0),
        (1, 3, 53, 1, -1, 0),
        (1, 6, 70, 0, -2, 0),
        (2, 2, 67, 0, 1, 1),
        (4, 3, 48, 1, 0, 0),
        (4, 3, 55, 1, 1, 0),
    ]
    assert (labels["fifths"] == -1).all()


def test_musicxml_reader_merges_ties(musicxml):
    labels = read_musicxml(musicxml)
    assert labels[labels["staff"] == 1][["onset", "duration"]].tolist() == [
        (3 * index, 3) for index in range(32)
    ]


def test_measured_pieces_and_their_editions_are_left_out(musicxml, monkeypatch):
    monkeypatch.setattr("models.notation.engraving.dataset.SOURCES", ("hymns",))
    rows = [("hymns/a", "", ""), ("hymns/b", "X", "hymns/a.musicxml"), ("hymns/c", "", "")]
    manifest = "file\tarchive\tin_asap\tsame_piece_as\tremark\n"
    with tarfile.open("a.tar.xz", "w:xz") as archive:
        for stem, in_asap, same_piece in rows:
            member = tarfile.TarInfo(f"{stem}.musicxml")
            member.size = len(musicxml)
            archive.addfile(member, io.BytesIO(musicxml))
            manifest += f"{member.name}\ta.tar.xz\t{in_asap}\t{same_piece}\t\n"
    Path("MANIFEST.tsv").write_text(manifest)
    assert [piece.name for piece in load_pieces(Path(), Path())] == ["hymns/c.musicxml"]


@pytest.mark.parametrize("name", ["staff", "duration", "key", "spelling"])
def test_training_is_seeded_and_gives_the_shipped_shapes(name, musicxml, monkeypatch):
    pytest.importorskip("torch")
    from models.notation.engraving import training

    monkeypatch.setattr(training, "_SHUFFLE_BUFFER_SCORE_COUNT", 2)
    monkeypatch.setattr(training, "_VALIDATION_BATCH_COUNT", 1)
    pieces = [Piece("hymns/a", read_musicxml(musicxml), 1, flag) for flag in (False, True)]
    first, second = (training.train_network(name, pieces, 0, 2) for _ in range(2))
    shipped = engraving_networks.load_weights()
    expected = {key: value.shape for key, value in shipped.items() if key.startswith(name)}
    assert {key: value.shape for key, value in first.items()} == expected
    assert all(np.array_equal(first[key], second[key]) for key in first)


def test_numpy_lstm_matches_pytorch():
    torch = pytest.importorskip("torch")
    from models.notation.engraving.networks import StaffNetwork

    weights = engraving_networks.load_weights()
    network = StaffNetwork(feature_count := weights["staff.encoder.0.weight"].shape[1])
    network.load_state_dict(
        {key: torch.tensor(weights[f"staff.{key}"]) for key in network.state_dict()}
    )
    features = np.random.default_rng(0).normal(size=(150, feature_count)).astype(np.float32)
    expected = network(torch.from_numpy(features)[None])[0].detach().numpy()
    actual = engraving_networks.run_sequence_network("staff", features)[:, 0]
    np.testing.assert_allclose(actual, expected, atol=1e-3)
