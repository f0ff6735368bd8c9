import os
from pathlib import Path

import pytest

from pianotrans import PianotransError, PianotransWarning
from pianotrans.outputs.writing import (
    check_output,
    open_atomic,
    write_atomic,
    write_default_output,
    write_outputs,
)


def test_failed_write_keeps_the_old_file_and_removes_the_partial_file():
    Path("out").write_text("old")
    with pytest.raises(PianotransError, match="out: No space"), open_atomic("out") as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert os.listdir() == ["out"]
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_link_to_an_input_is_refused(link):
    Path("in").touch()
    link("in", "other")
    with pytest.raises(PianotransError, match="never overwritten"):
        check_output("other", ["in"])


def test_read_only_directory_is_refused(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Tests may run as root.
    with pytest.raises(PianotransError, match="read-only"):
        check_output("out.mid")


@pytest.mark.parametrize("old_content", [b"", b"MThd old"])
def test_empty_file_or_file_of_the_same_kind_is_replaced(old_content):
    Path("out.mid").write_bytes(old_content)
    write_atomic("out.mid", b"MThd new")
    assert Path("out.mid").read_bytes() == b"MThd new"


def test_streamed_output_does_not_replace_another_kind():
    Path("out").write_bytes(b"fLaC")
    with pytest.raises(PianotransError, match="not a MIDI file"), open_atomic("out") as file:
        file.write(b"MThd")
    assert os.listdir() == ["out"]
    assert Path("out").read_bytes() == b"fLaC"


def test_one_refused_output_prevents_all():
    Path("b.lab").write_text("lyrics")
    with pytest.raises(PianotransError, match="not a label file"):
        write_outputs([("a.mid", b"MThd"), ("b.lab", b"")])
    assert os.listdir() == ["b.lab"]


def test_concurrent_writers_keep_their_partial_files():
    with open_atomic("out") as file:
        file.write(b"first")
        write_atomic("out", b"second")
    assert os.listdir() == ["out"]
    assert Path("out").read_bytes() == b"first"


def test_kept_files_are_numbered_and_not_duplicated():
    Path("out").write_bytes(b"a")
    with pytest.warns(PianotransWarning, match="kept as"):
        for content in (b"b", b"a", b"c"):
            write_default_output(Path("out"), content, is_own=lambda path: False)
    contents = {name: Path(name).read_bytes() for name in os.listdir()}
    assert contents == {"out": b"c", "out.kept-1": b"a", "out.kept-2": b"b"}
