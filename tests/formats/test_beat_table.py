from pathlib import Path

import numpy as np
import pytest

from pianotrans import PianotransError
from pianotrans.formats.beat_table import load_beats


def load_text(text, encoding="utf-8"):
    Path("beats.txt").write_bytes(text.encode(encoding))
    return load_beats("beats.txt")


@pytest.mark.parametrize(
    "text",
    [
        "bar,beat,time_sec\n1,1,0.5\n1,2,1.25\n",
        "\ufeffBar;Beat;Time_sec\r\n1;1;0,5\r\n\r\n1;2;1,25\r\n;;\r\n",
        '"time_sec"\t"beat"\n1.25\t2.0\n0.5\t\n',
        "0.5\t0.5\t1\n\\\t0\t100\n1,25\t1,25\t2\n",
    ],
)
def test_table_is_read_as_people_save_it(text):
    assert load_text(text)[["time_sec", "beat"]].tolist() == [(0.5, 1), (1.25, 2)]


@pytest.mark.parametrize(
    "text", ["time_sec\n0.5\n2.5", "0.5\t0.5\n2.5\t2.5\tchorus\n", "0,5\n2,5\n"]
)
def test_rows_without_a_beat_are_downbeats(text):
    assert load_text(text)[["time_sec", "beat"]].tolist() == [(0.5, 1), (2.5, 1)]


def test_labels_that_only_count_up_number_the_bars():
    table = load_text("".join(f"{2 * i}\t{2 * i}\t{i + 1}\n" for i in range(8)))
    assert table[["beat", "bar"]].tolist() == [(1, i + 1) for i in range(8)]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "no beats"),
        ("time\n1\n", "utf-8", "line 1: expected a header with time_sec"),
        ("time_sec,beat\n1,1\n1:05,1\n", "utf-8", "line 3: expected numbers"),
        ("time_sec,beat\n1,0\n", "utf-8", "beat must be a whole number from 1"),
        ("time_sec\nnan\n", "utf-8", "not a time"),
        ("time_sec\n1\n1\n", "utf-8", "apart"),
        ("time_sec,bar\n1,1\n2,90000\n", "utf-8", "rise by over"),
        ("time_sec\n1\n", "utf-16", "UTF-16"),
    ],
)
def test_invalid_table_raises(text, encoding, message):
    with pytest.raises(PianotransError, match=message):
        load_text(text, encoding)


@pytest.mark.parametrize("source", [3.0, [["a"]], np.zeros(2, [("time", float)])])
def test_invalid_array_raises(source):
    with pytest.raises(PianotransError, match="beats must be a path"):
        load_beats(source)
