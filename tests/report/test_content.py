import io
import zlib
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import pianotrans
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.notes import make_notes
from pianotrans.report.annotations import typeset_accidentals
from pianotrans.report.content import build_page_content
from pianotrans.runtime.progress import ignore_progress
from pianotrans.templates.piano import sum_key_activations
from tests.report.pieces import REJECTED_PITCH


def build_data(result):
    return build_page_content(result, ignore_progress).data


def test_attachments_of_an_excerpt_match_its_audio_and_activations(transcription):
    excerpt = transcription.select(0.7, 6)
    content = build_page_content(excerpt, ignore_progress)
    expected = np.sqrt(sum_key_activations(excerpt.factors().H))[:, ::2].T
    stored = np.frombuffer(zlib.decompress(content.attachments["activations"]), np.uint8).reshape(
        -1, 88
    )
    np.testing.assert_allclose(stored / 12, expected, atol=0.05)

    decoded, rate = soundfile.read(io.BytesIO(content.attachments["audio"]))
    with excerpt.source_recording.open(0.7, 6) as recording:
        source = recording.read_mono(round(0.7 * SAMPLE_RATE), 6 * SAMPLE_RATE)
    source = soxr.resample(source, SAMPLE_RATE, rate)
    decoded = decoded[round((0.7 - content.data["audioStartSec"]) * rate) :][: len(source)]
    assert np.corrcoef(decoded, source)[0, 1] > 0.99
    assert content.data["rejectedNotes"]["pitch"] == []


def test_bars_and_names_are_those_of_the_sheet_music(transcription):
    data, beats = build_data(transcription), transcription.track_beats()
    downbeats_sec = beats["time_sec"][1:][beats["beat"][1:] == 1]
    assert [bar["startSec"] for bar in data["bars"][1:]] == downbeats_sec.tolist()
    assert data["names"][:4] == ["A♭4", "B♭4", "C5", "D♭5"]
    assert data["keys"][0]["names"][68:70] == ["A♭4", "A4"]
    assert data["rejectedNotes"]["pitch"] == [REJECTED_PITCH]


def test_attack_of_a_bar_is_the_first_note_of_its_spread_chord():
    onsets_sec = np.repeat(np.arange(16) / 2, 3)
    pitches = np.add.outer([0, 2, 5, 7] * 4, [48, 55, 64]).ravel()
    pianotrans.Performance(make_notes(onsets_sec, onsets_sec + 0.4, pitches)).save("score.mid")
    onsets_sec[12:14] -= [0.2, 0.1]
    played = pianotrans.Performance(make_notes(onsets_sec, onsets_sec + 0.4, pitches))
    bar = build_data(pianotrans.align(played, "score.mid"))["bars"][1]
    assert bar["attackSec"] == 1.8 < bar["startSec"] - 0.06


def test_id_depends_on_title_notes_and_pedal(transcription):
    base = replace(transcription, source_recording=None)
    variants = [
        replace(base, title="other"),
        replace(base, notes=base.notes[1:]),
        replace(base, pedal=base.pedal[:0]),
    ]
    assert len({build_data(result)["id"] for result in [base, *variants]}) == 4
    assert build_data(replace(base, notes=base.notes[::-1]))["id"] == build_data(base)["id"]


def test_invalid_notes_are_refused(transcription):
    notes = transcription.notes.copy()
    notes["onset_sec"][2] = np.nan
    with pytest.raises(pianotrans.PianotransError, match="note 3 has onset_sec nan"):
        pianotrans.write_report(replace(transcription, notes=notes), "report.html")


def test_typeset_accidentals_leaves_words_alone():
    assert typeset_accidentals("perhaps Bbb3 for F#4, Bb minor") == "perhaps B♭♭3 for F♯4, B♭ minor"
