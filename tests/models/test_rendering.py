import numpy as np
import pytest
import soundfile

import pianotrans
from models.rendering.action import render_piano
from models.rendering.instrument import Instrument
from models.rendering.performance import SOURCE_PROBABILITIES, KeyEvents
from models.rendering.tones import SyntheticTones, extract_tones
from models.transcription.clip_storage import encode_clip
from models.transcription.clips import make_rendered_clip
from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.formats.midi import read_note_rows
from tests.synthesis import DATA, SAMPLES, compute_onset_f1


def test_pedal_sustains_rendered_note():
    def measure_tail_rms(controls):
        rng = np.random.default_rng(0)
        instrument = Instrument(rng, [], variation=0)
        instrument.is_synthetic = True
        events = KeyEvents(np.array([[0.5, 0.7, 60, 80]]), np.array(controls))
        sound = render_piano(rng, instrument, events, 2)
        assert compute_onset_f1(events.notes, pianotrans.transcribe(sound, SAMPLE_RATE)) == 1
        return sound[int(1.3 * SAMPLE_RATE) :].std()

    assert measure_tail_rms([[0.0, 127], [3, 0]]) > 10 * measure_tail_rms([[0.0, 0]])


def test_tones_are_extracted_with_their_pitches(tmp_path):
    rng, pitches = np.random.default_rng(1), [50, 57, 64, 71, 78]
    source = SyntheticTones(rng)
    tones = [np.pad(source.render_tone(rng, pitch, SAMPLE_RATE), 4000) for pitch in pitches]
    soundfile.write(tmp_path / "tones.wav", 0.05 * np.concatenate(tones), SAMPLE_RATE)
    assert sorted(set(extract_tones(tmp_path / "tones.wav").pitches.round())) == pitches


@pytest.mark.skipif(not DATA.exists(), reason="needs the sampled pianos")
def test_clip_depends_on_its_seed_alone(tmp_path):
    (tmp_path / "others/soundfont").mkdir(parents=True)
    for path in (DATA / "pianos", DATA / "rooms", *DATA.glob("others/*")):
        (tmp_path / path.relative_to(DATA)).symlink_to(path)
    rows, controls = read_note_rows(SAMPLES / "schubert.mid")
    for source in SOURCE_PROBABILITIES:
        (tmp_path / "performances" / source).mkdir(parents=True)
        np.savez(tmp_path / "performances" / source / "a.npz", rows=rows.T, controls=controls.T)
    clips = [
        make_rendered_clip(np.random.default_rng(3), tmp_path, held_out=True) for _ in range(2)
    ]
    assert len(clips[0].notes) > 10
    np.testing.assert_array_equal(*map(encode_clip, clips))
