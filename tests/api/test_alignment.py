import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import partitura
import pretty_midi
import pytest

import pianotrans
from pianotrans import PianotransError
from pianotrans.analysis.evaluation import match_notes
from pianotrans.music.notes import make_notes
from tests.synthesis import (
    SAMPLES,
    make_musicxml,
    make_random_bars,
    run_command,
    simulate_performance,
)

BARS = make_random_bars(12)
FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'
BACKWARD = '<barline location="right"><repeat direction="backward"/></barline>'
ENDING = '<barline location="{}"><ending number="{}" type="{}"/></barline>'
WITH_REPEAT = [
    *BARS[:2],
    [FORWARD, *BARS[2]],
    *BARS[3:6],
    [ENDING.format("left", 1, "start"), *BARS[6], ENDING.format("right", 1, "stop"), BACKWARD],
    [ENDING.format("left", 2, "start"), *BARS[7], ENDING.format("right", 2, "stop")],
    *BARS[8:11],
    [
        *BARS[11],
        '<sound dacapo="yes"/>',
    ],
]


def write_score(bars, **options):
    Path("score.musicxml").write_text(make_musicxml(bars, **options))
    return "score.musicxml"


@pytest.mark.parametrize(
    "bar_sequence",
    [
        [1, 2, 3, 4, 5, 6, 7, 3, 4, 5, 6, 8, 9, 10, 11, 12],
        [1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12],
        [1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 1, 2],
        [9, 10, 11],
    ],
    ids=["taken", "skipped", "da capo", "excerpt"],
)
def test_score_path_follows_repeats_and_jumps(bar_sequence):
    performance, beats = simulate_performance([BARS[bar - 1] for bar in bar_sequence], start=20)
    result = pianotrans.align(performance, write_score(WITH_REPEAT))
    assert result.bars["bar"].tolist() == bar_sequence
    assert result.bars["pass"].tolist() == [
        bar_sequence[: i + 1].count(bar) for i, bar in enumerate(bar_sequence)
    ]
    np.testing.assert_allclose(result.beats["time_sec"], beats, atol=0.011)
    assert (len(result.missed), len(result.extra)) == (0, 0)
    skipped = result.notes[np.isnan(result.notes["onset_sec"])]
    assert set(skipped["bar"]) == set(range(1, 13)) - set(bar_sequence)
    result.save("a.match", "a.mid")
    _, pairs = partitura.load_match("a.match")
    assert len({pair["score_id"] for pair in pairs}) == len(performance.notes)
    np.testing.assert_allclose(
        pretty_midi.PrettyMIDI("a.mid").get_downbeats()[-len(bar_sequence) :],
        beats[::4],
        atol=0.012,
    )


def test_unmarked_repeat_in_midi_score():
    bars = make_random_bars(24)
    simulate_performance(bars, start=0.01, rubato=0)[0].save("score.mid")
    bar_sequence = [*range(1, 13), *range(1, 25)]
    result = pianotrans.align(
        simulate_performance([bars[bar - 1] for bar in bar_sequence], beat_sec=0.3)[0], "score.mid"
    )
    assert result.bars["bar"].tolist() == bar_sequence


def test_missed_notes_extra_notes_and_trill():
    performance, beats = simulate_performance(BARS, beat_sec=0.8)
    main_pitch = BARS[5][0][-1]
    trill = make_notes(
        beats[20] + np.arange(1, 7) / 12,
        beats[20] + np.arange(2, 8) / 12,
        [main_pitch + 1, main_pitch] * 3,
    )
    notes = np.r_[
        np.delete(performance.notes, 9), trill, make_notes([beats[40]], [beats[40] + 0.1], [30])
    ]
    result = pianotrans.align(
        replace(performance, notes=np.sort(notes, order="onset_sec")), write_score(BARS)
    )
    assert result.missed["pitch"].tolist() == [performance.notes["pitch"][9]]
    assert result.extra["pitch"].tolist() == [main_pitch + 1, main_pitch] * 3 + [30]


def test_tempo_articulation_and_asynchrony():
    chords = [[[48 + step, 72 + step] for step in (0, 2, 4, 5)]] * 3
    performance, _ = simulate_performance(chords, beat_sec=0.6, rubato=0)
    performance.notes["onset_sec"] = performance.notes["onset_sec"].round(1) - 0.03 * (
        performance.notes["pitch"] > 60
    )
    result = pianotrans.align(
        replace(performance, notes=np.sort(performance.notes, order="onset_sec")),
        write_score(chords),
    )
    np.testing.assert_allclose(result.bars["tempo_bpm"], 100, rtol=1e-5)
    np.testing.assert_allclose(result.notes["articulation"], 0.8, atol=0.02)
    np.testing.assert_allclose(result.notes["asynchrony_sec"], [0.015, -0.015] * 12)


def test_mismatched_score_raises():
    with pytest.raises(PianotransError, match="does not fit the score"):
        pianotrans.align(simulate_performance(make_random_bars(12, seed=5))[0], write_score(BARS))


@pytest.mark.parametrize("text", ["", "<html/>", make_musicxml(BARS)[:900], make_musicxml([[]])])
def test_invalid_score_error_names_file(text):
    Path("bad.xml").write_text(text)
    with pytest.raises(PianotransError, match=r"^bad\.xml: "):
        pianotrans.load_score("bad.xml")


def test_align_command_on_recording_with_upbeat():
    run_command(
        "align",
        SAMPLES / "schubert.wav",
        SAMPLES / "schubert.mxl",
        "-o",
        "a.csv",
        "-o",
        "a.mid",
        "-o",
        "a.match",
        "--plot",
        "a.png",
    )
    reference = pianotrans.align(SAMPLES / "schubert.mid", SAMPLES / "schubert.mxl")
    with open("a.csv") as file:
        onsets_by_id = {
            row["score_id"]: float(row["onset_sec"] or "nan") for row in csv.DictReader(file)
        }
    assert list(onsets_by_id) == reference.notes["score_id"].tolist()
    errors = np.abs(list(onsets_by_id.values()) - reference.notes["onset_sec"])[
        reference.notes["status"] == "played"
    ]
    assert (errors < 0.05).mean() > 0.93
    midi = pretty_midi.PrettyMIDI("a.mid")
    np.testing.assert_allclose(
        midi.get_downbeats()[1:31], reference.bars["start_sec"][1:31], atol=0.04
    )
    assert match_notes(reference.performance.notes, pianotrans.load("a.mid").notes).shape[
        1
    ] > 0.93 * len(errors)
    match_performance, pairs, score = partitura.load_match("a.match", create_score=True)
    assert len(score.note_array()) == len(onsets_by_id) == sum("score_id" in pair for pair in pairs)
    assert len(match_performance.note_array()) == sum(len(x.notes) for x in midi.instruments)


def test_compare_command_writes_table_and_plot():
    for name, beat_sec in (("=slow", 0.75), ("quick", 0.5)):
        simulate_performance(BARS, beat_sec=beat_sec, rubato=0)[0].save(f"{name}.mid")
    run_command(
        "compare", write_score(BARS), "=slow.mid", "quick.mid", "-o", "t.csv", "--plot", "t.png"
    )
    with open("t.csv") as file:
        rows = [
            (row["performance"], round(float(row["tempo_bpm"]))) for row in csv.DictReader(file)
        ]
    assert rows == [("'=slow", 80), ("quick", 120)]
    assert Path("t.png").stat().st_size > 10_000


def test_midi_has_a_track_for_each_staff_and_the_key():
    result = pianotrans.align(SAMPLES / "schubert.mid", SAMPLES / "schubert.mxl")
    result.save("a.mid")
    midi, played = pretty_midi.PrettyMIDI("a.mid"), result.notes[result.notes["status"] == "played"]
    assert [track.name for track in midi.instruments] == ["Right hand", "Left hand"]
    for staff, track in enumerate(midi.instruments, 1):
        assert 0 <= len(track.notes) - np.sum(played["staff"] == staff) <= len(result.extra)
    assert [key.key_number for key in midi.key_signature_changes] == [17]  # F minor.
    assert midi.time_to_tick(played["onset_sec"][0]) % (3 * 480) == 2 * 480  # The upbeat.
