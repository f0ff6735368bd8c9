import errno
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


@pytest.mark.parametrize("old_content", [b"", b"%PDF old"])
def test_empty_file_or_file_of_the_same_kind_is_replaced(old_content):
    Path("out.pdf").write_bytes(old_content)
    write_atomic("out.pdf", b"%PDF new")
    assert os.listdir() == ["out.pdf"]
    assert Path("out.pdf").read_bytes() == b"%PDF new"


def test_output_without_a_suffix_does_not_replace_another_kind():
    Path("out").write_bytes(b"fLaC")
    with pytest.raises(PianotransError, match="not a MIDI file"):
        write_atomic("out", b"MThd")
    assert Path("out").read_bytes() == b"fLaC"


def test_file_is_replaced_where_chmod_is_unsupported(monkeypatch):
    def chmod(*_):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    Path("out.pdf").write_bytes(b"%PDF old")
    monkeypatch.setattr(os, "chmod", chmod)
    write_atomic("out.pdf", b"%PDF new")
    assert Path("out.pdf").read_bytes() == b"%PDF new"


def test_failed_write_leaves_the_notes_that_it_would_keep_under_their_name(monkeypatch):
    Path("out.mid").write_bytes(b"MThd old")
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(PianotransError):
        write_atomic("out.mid", b"MThd new")
    assert os.listdir() == ["out.mid"]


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
            write_default_output(Path("out"), content, is_unmodified_output=lambda path: False)
    contents = {name: Path(name).read_bytes() for name in os.listdir()}
    assert contents == {"out": b"c", "out.kept-1": b"a", "out.kept-2": b"b"}
