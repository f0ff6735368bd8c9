import io
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from models.notation.engraving.arrangement import arrange_song
from models.notation.engraving.dataset import Piece, load_pieces, make_labels
from models.notation.engraving.examples import Corpus
from models.notation.engraving.lead_sheets import HARMONY_DTYPE, Song
from models.notation.score_events import read_kern, read_musicxml
from pianotrans.notation.engraving.networks import MODEL_DIRECTORY
from pianotrans.notation.printing.musicxml import encode_musicxml
from pianotrans.runtime.inference import create_session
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
    return encode_musicxml(engrave_rows(rows).measures)


def test_kern_reader_merges_ties_and_skips_grace_notes():
    labels = make_labels(read_kern(KERN))
    labels = labels[labels["duration"] > 0]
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
    labels = make_labels(read_musicxml(musicxml))
    assert labels[labels["staff"] == 1][["onset", "duration"]].tolist() == [
        (3 * index, 3) for index in range(32)
    ]


def test_measured_pieces_and_their_editions_are_left_out(musicxml, monkeypatch):
    monkeypatch.setattr("models.notation.engraving.dataset.SOURCES", ("hymns",))
    rows = [("hymns/a", "", ""), ("hymns/b", "X", "hymns/a.musicxml"), ("hymns/c", "", "")]
    rows += [("hymns/MozartWA_KV457", "", ""), ("hymns/The_Entertainer", "", "")]
    manifest = "file\tarchive\tin_asap\tsame_piece_as\tremark\n"
    with tarfile.open("a.tar.xz", "w:xz") as archive:
        for stem, in_asap, same_piece in rows:
            member = tarfile.TarInfo(f"{stem}.musicxml")
            member.size = len(musicxml)
            archive.addfile(member, io.BytesIO(musicxml))
            manifest += f"{member.name}\ta.tar.xz\t{in_asap}\t{same_piece}\t\n"
    Path("MANIFEST.tsv").write_text(manifest)
    assert [piece.name for piece in load_pieces(Path(), Path())] == ["hymns/c.musicxml"]


@pytest.fixture(scope="module")
def corpus(musicxml):
    labels = np.sort(make_labels(read_musicxml(musicxml)), order="onset")
    harmony = np.array([(4 * i, *[(2, 0, 2), (9, 2, 9)][i % 2]) for i in range(24)], HARMONY_DTYPE)
    melody = labels[labels["staff"] == 0]
    return Corpus(
        [Piece("hymns/a", labels, 1, flag) for flag in (False, True)],
        [Song("a", melody, harmony, flag) for flag in (False, True)],
    )


def test_arrangement_keeps_the_melody_and_accompanies_it_with_chord_notes(corpus):
    song, rng = corpus.songs[0], np.random.default_rng(0)
    for _ in range(10):
        labels, is_melody, harmony = arrange_song(song, rng)
        assert np.ptp(labels["pitch"][is_melody] - song.melody["pitch"]) == 0
        left = labels[labels["staff"] == 1]
        roots = harmony["root"][(left["onset"] // 4).astype(int)]
        assert set((left["pitch"] - roots) % 12) <= {0, 4, 7, 10}


@pytest.mark.parametrize("name", ["notes", "key", "spelling", "chords", "melody"])
def test_training_is_seeded_and_gives_the_shipped_graphs(name, corpus, monkeypatch):
    pytest.importorskip("torch")
    from models.notation.engraving import training

    def list_shapes(content):
        session = create_session(content)
        return [x.shape[1:] for x in session.get_inputs()], len(session.get_outputs())

    monkeypatch.setattr(training, "_SHUFFLE_BUFFER_BATCH_COUNT", 1)
    monkeypatch.setattr(training, "_VALIDATION_BATCH_COUNT", 1)
    monkeypatch.setitem(training.RECIPES, name, replace(training.RECIPES[name], batch_size=2))
    first, second = (training.train_network(name, corpus, 0, 2) for _ in range(2))
    assert first == second
    for stem, content in first.items():
        assert list_shapes(content) == list_shapes((MODEL_DIRECTORY / f"{stem}.onnx").read_bytes())


def test_exported_network_matches_pytorch_at_another_length():
    torch = pytest.importorskip("torch")
    from models.notation.engraving.export import export_graph
    from models.notation.engraving.networks import SequenceNetwork

    torch.manual_seed(0)
    network, features = SequenceNetwork(5, 8, 1, 3), torch.randn(40, 5)
    session = create_session(export_graph(network, (features[:7],)))
    actual = session.run(None, {"input_0": features.numpy()})[0]
    np.testing.assert_allclose(actual, network(features[:, None])[0][:, 0].detach(), atol=1e-2)
