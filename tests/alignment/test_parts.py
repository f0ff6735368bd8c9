import mido
import pypdf
import pytest

import pianotrans
from tests.alignment.takes import (
    LEFT_LINE,
    PIANO,
    RIGHT_LINE,
    make_line,
    play_lines,
    shift_line,
    write_parts,
)
from tests.synthesis import run_command

MELODY = make_line([[1, 0.5, 0.5, 1, 1]] * 12, lowest_pitch=79, seed=2)
TENOR = make_line([[1, 1, 1, 1]] * 12, lowest_pitch=43, seed=3)


def write_midi_score(*tracks, is_merged=False):
    """Each track is (program, line), on a channel of its own."""
    midi_tracks = []
    for channel, (program, line) in enumerate(tracks):
        track = mido.MidiTrack([mido.Message("program_change", channel=channel, program=program)])
        for pitch, length in (note for bar in line for note in bar):
            track.append(mido.Message("note_on", channel=channel, note=pitch))
            ticks = int(480 * length)
            track.append(mido.Message("note_off", channel=channel, note=pitch, time=ticks))
        midi_tracks.append(track)
    tracks = [mido.merge_tracks(midi_tracks)] if is_merged else midi_tracks
    mido.MidiFile(tracks=tracks).save("score.mid")
    return "score.mid"


@pytest.mark.parametrize(("other", "keyboard"), [("Voice", "Piano"), ("Violin", "Accompaniment")])
def test_only_the_keyboard_part_is_due(other, keyboard):
    score = write_parts({other: [MELODY], keyboard: [RIGHT_LINE, LEFT_LINE]})
    result = pianotrans.align(play_lines(RIGHT_LINE, LEFT_LINE), score)
    assert (result.part, len(result.mistakes)) == (keyboard, 0)
    assert result.summary().endswith(f"; part: {keyboard}")
    assert set(result.notes["status"]) == {"played"}


def test_pdf_keeps_the_other_parts():
    score = write_parts({"Voice": [MELODY], **PIANO})
    pianotrans.align(play_lines(RIGHT_LINE, LEFT_LINE), score).save("a.pdf")
    assert "Voice" in pypdf.PdfReader("a.pdf").pages[0].extract_text()


@pytest.mark.parametrize(
    ("lines", "expected_part"),
    [([RIGHT_LINE, LEFT_LINE], "Secondo"), ([MELODY, TENOR], "Primo")],
)
def test_part_of_a_duet_is_detected(lines, expected_part):
    score = write_parts({"Primo": [MELODY, TENOR], "Secondo": [RIGHT_LINE, LEFT_LINE]})
    result = pianotrans.align(play_lines(*lines), score)
    assert (result.part, len(result.mistakes)) == (expected_part, 0)


def test_melody_that_is_played_with_its_accompaniment_is_not_extra():
    score = write_parts({"Voice": [MELODY], **PIANO})
    result = pianotrans.align(play_lines(MELODY, RIGHT_LINE, LEFT_LINE), score)
    assert (result.part, len(result.mistakes)) == (None, 0)


@pytest.mark.parametrize("part", ["Voice", "voi", "1"])
def test_part_is_selected_by_name_or_number(part):
    score = write_parts({"Voice": [MELODY], **PIANO})
    result = pianotrans.align(play_lines(MELODY, LEFT_LINE), score, part=part)
    assert result.summary().endswith("0 missed, 24 extra, in 12 bars; part: Voice")


def test_command_names_the_part_the_shift_and_the_tempo():
    play_lines(shift_line(MELODY, -2), jitter_sec=0).save("take.mid")
    score = write_parts({"Voice": [MELODY], **PIANO})
    process = run_command("align", "take.mid", score, "--part", "Voice", "--transpose", "-2")
    assert "; part: Voice; played a tone lower than written" in process.stderr
    assert process.stderr.splitlines()[-2:] == [
        "Tempo: 100 quarter notes a minute; steady",
        "No mistakes",
    ]


def test_unknown_part_lists_the_parts():
    score = write_parts({"Voice": [MELODY], **PIANO})
    with pytest.raises(pianotrans.PianotransError, match="'Oboe'; its parts are 1: 'Voice', 2: "):
        pianotrans.align(play_lines(MELODY), score, part="Oboe")


def test_backing_tracks_of_a_midi_score_are_not_due():
    score = write_midi_score((25, MELODY), (0, RIGHT_LINE), (0, LEFT_LINE), (33, TENOR))
    result = pianotrans.align(play_lines(RIGHT_LINE, LEFT_LINE), score)
    assert (result.part, len(result.mistakes)) == ("track 2, track 3", 0)
    result = pianotrans.align(play_lines(MELODY, TENOR), score, tracks="1,4")
    assert (result.part, len(result.mistakes)) == ("track 1, track 4", 0)


@pytest.mark.parametrize("is_merged", [False, True], ids=["tracks", "channels"])
@pytest.mark.parametrize("lines", [[RIGHT_LINE], [TENOR, LEFT_LINE], [RIGHT_LINE, TENOR]])
def test_one_hand_of_a_midi_score_with_three_voices(lines, is_merged):
    score = write_midi_score((0, RIGHT_LINE), (0, TENOR), (0, LEFT_LINE), is_merged=is_merged)
    assert pianotrans.align(play_lines(*lines), score).summarize_mistakes() == "No mistakes"
