import shutil
from pathlib import Path

import pytest

import pianotrans
from pianotrans import PianotransError
from pianotrans.outputs.file_kinds import OUTPUT_SUFFIXES, FileKind, detect_file_kind
from pianotrans.outputs.writing import find_suffix
from tests.synthesis import SAMPLES


def detect_path_kind(path):
    with open(path, "rb") as file:
        return detect_file_kind(file)


def test_every_output_is_detected_as_the_kind_of_its_suffix(wav):
    result = pianotrans.transcribe(wav)
    result.save("a.mid", "a.csv", "a.json", "a.txt", "a.lab", "a.labels.txt")
    result.audio().save("a.flac")
    for name in ("a.png", "a.jpg", "a.pdf", "a.svg"):
        pianotrans.Performance(result.notes).plot(name)
    pianotrans.write_report(result, "a.html")
    comparison = pianotrans.compare([SAMPLES / "schubert.mid"], SAMPLES / "schubert.mid")
    comparison.alignments["schubert"].save(
        "b.csv", "b.bars.csv", "b.beats.csv", "b.extra.csv", "b.mistakes.csv", "b.match"
    )
    comparison.save("c.csv")
    comparison.save("c.bars.csv")
    decomposition = pianotrans.decompose(wav, 1, end=0.5)
    decomposition.save("d.json")
    shutil.copy(SAMPLES / "schubert.mxl", "e.mxl")
    for path in Path().iterdir():
        assert find_suffix(path, OUTPUT_SUFFIXES) in detect_path_kind(path).suffixes, path
    assert len({detect_path_kind(name) for name in ("a.csv", "b.csv", "c.csv")}) == 3
    decomposition.save("d.npz")
    assert detect_path_kind("d.npz") is FileKind.DECOMPOSITION
    with pytest.raises(PianotransError, match="not a decomposition"):
        decomposition.save("a.json")


@pytest.mark.parametrize(
    ("content", "expected_kind"),
    [
        (b'\xef\xbb\xbfTake 2\r\n"Onset (s)";"Offset (s)";"Pitch"\r\n', FileKind.NOTE_TABLE),
        (b"Check the onset and the pitch of bar 3\n", None),
        (b"month,rent\nMay,400\n", None),
        (b'{"name": "my-project"}', None),
        (b"PK\x03\x04 truncated", None),
    ],
)
def test_kinds_of_user_files(content, expected_kind):
    Path("file").write_bytes(content)
    assert detect_path_kind("file") is expected_kind
