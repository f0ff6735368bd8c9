import mido

import pianotrans


def test_midi_score_has_staves_key_and_upbeat():
    def make_track(pitch):
        note = [mido.Message(kind, note=pitch, time=480) for kind in ("note_on", "note_off")]
        return mido.MidiTrack(2 * note)

    signature = mido.MetaMessage("time_signature", numerator=4, denominator=4, time=480)
    conductor = mido.MidiTrack([mido.MetaMessage("key_signature", key="Fm"), signature])
    mido.MidiFile(tracks=[conductor, make_track(49), make_track(72)]).save("score.mid")
    score = pianotrans.load_score("score.mid")
    assert score.notes[["pitch", "staff", "step"]][:2].tolist() == [(49, 2, "D"), (72, 1, "C")]
    assert (score.fifths, score.is_minor, score.bars["offset"].tolist()) == (-4, True, [3, 0])
