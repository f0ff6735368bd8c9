import csv
from pathlib import Path

import pypdf
import pytest
from lxml import etree

import pianotrans
from tests.alignment.takes import LEFT_LINE, PIANO, RIGHT_LINE, play_lines, write_parts
from tests.synthesis import run_command


def sharpen_bars(line, *numbers):
    """Raise the first note of the bars with these numbers by a semitone."""
    return [
        [(bar[0][0] + (number in numbers), bar[0][1]), *bar[1:]]
        for number, bar in enumerate(line, 1)
    ]


@pytest.fixture
def takes():
    faulty_bars = {"week1": (3, 7), "week2": (7,), "week3": (7, 10)}
    return {x: play_lines(sharpen_bars(RIGHT_LINE, *n), LEFT_LINE) for x, n in faulty_bars.items()}


def test_progress_has_each_bar_and_take(takes):
    result = pianotrans.compare(takes, write_parts(PIANO))
    assert result.mistake_counts[["performance", "wrong", "stop"]].tolist() == [
        ("week1", 2, 0),
        ("week2", 1, 0),
        ("week3", 2, 0),
    ]
    assert result.progress[["bar", "status"]][::3].tolist() == [
        (3, "mended"),
        (7, "still wrong"),
        (10, "new"),
    ]
    assert result.progress["mistake_count"].tolist() == [1, 0, 0, 1, 1, 1, 0, 0, 1]
    assert [line.partition(": beat")[0] for line in result.summarize_progress().splitlines()] == [
        "Take 1, week1: 2 wrong notes",
        "Take 2, week2: 1 wrong note",
        "Take 3, week3: 2 wrong notes",
        "1 bar still wrong, 1 bar new, 1 bar mended",
        "  take     1   2   3",
        "  bar 3    1   0   0  mended",
        "  bar 7    1   1   1  still wrong",
        "  bar 10   0   0   1  new",
    ]


@pytest.mark.parametrize(
    "later_lines", [[RIGHT_LINE], [RIGHT_LINE[:6], LEFT_LINE[:6]]], ids=["other hand", "excerpt"]
)
def test_mistake_is_not_mended_by_a_take_without_its_note(later_lines):
    takes = [play_lines(RIGHT_LINE, sharpen_bars(LEFT_LINE, 9)), play_lines(*later_lines)]
    progress = pianotrans.compare(takes, write_parts(PIANO)).progress
    assert progress[["bar", "status"]].tolist() == [(9, "not replayed")] * 2


def test_worst_bar_has_the_times_of_its_worst_pass():
    repeat = '<barline location="right"><repeat direction="backward"/></barline>'
    take = play_lines([*RIGHT_LINE[:4], *sharpen_bars(RIGHT_LINE, 2)], jitter_sec=0)
    result = pianotrans.align(take, write_parts({"Piano": [RIGHT_LINE]}, {4: repeat}))
    assert result.worst_bars[["bar", "pass", "start_sec", "end_sec"]].tolist() == [
        pytest.approx((2, 2, 13, 15.4), abs=1e-3)
    ]


def test_pages_tint_the_bars_by_status(takes):
    (page,) = pianotrans.compare(takes, write_parts(PIANO)).render_pages()
    measures = etree.fromstring(page).iterfind(".//{*}g[@class='measure']")
    tints = {n: x[0].get("style") for n, x in enumerate(measures, 1) if x[0].tag.endswith("rect")}
    assert (list(tints), len(set(tints.values()))) == ([3, 7, 10], 3)


def test_command_writes_and_replaces_its_outputs(takes):
    for name, take in takes.items():
        take.save(f"{name}.mid")
    outputs, score = (
        ["a.mistakes.csv", "a.counts.csv", "a.progress.csv", "a.pdf"],
        write_parts(PIANO),
    )
    pianotrans.compare(takes["week1"], score).save(*outputs)
    process = run_command(
        "compare", score, *(f"{x}.mid" for x in takes), *(f"-o{x}" for x in outputs)
    )
    assert "Take 2, week2: 1 wrong note" in process.stderr
    rows = csv.DictReader(Path("a.mistakes.csv").read_text().splitlines())
    assert [(row["performance"], row["bar"]) for row in rows][1:3] == [
        ("week1", "7"),
        ("week2", "7"),
    ]
    text = pypdf.PdfReader("a.pdf").pages[0].extract_text()
    assert [text.count(label) for label in ("mended:", "still:", "new:")] == [2, 2, 2]


def test_faultless_takes_have_empty_tables():
    result = pianotrans.compare([play_lines(RIGHT_LINE, LEFT_LINE)] * 2, write_parts(PIANO))
    assert (len(result.progress), len(result.mistakes)) == (0, 0)
    assert result.summarize_progress().endswith("No bar has a mistake")


def test_pages_for_a_screen_have_its_width_and_the_note_ids(takes):
    result = pianotrans.compare(takes, write_parts(PIANO))
    alignment = result.alignments["week1"]
    for pages in (result.render_pages(width_mm=120), alignment.render_pages(width_mm=120)):
        roots = [etree.fromstring(page) for page in pages]
        assert roots[0].get("width") == "120mm"
        ids = {x.get("id") for root in roots for x in root.iterfind(".//{*}g[@class='note']")}
        assert ids == set(alignment.score.notes["id"])
