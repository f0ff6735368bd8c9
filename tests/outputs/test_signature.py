from pathlib import Path

import mido

from pianotrans.outputs.signature import compute_recording_id, read_recording_id
from tests.synthesis import SAMPLES


def test_signature_has_the_recording_id_until_the_file_is_edited(mozart):
    mozart.save("a.mid", "a.json")
    expected_id = compute_recording_id(SAMPLES / "mozart.wav")
    assert read_recording_id("a.mid") == read_recording_id("a.json") == expected_id != ""
    edited = mido.MidiFile("a.mid")
    next(message for message in edited.tracks[0] if message.type == "note_on").velocity += 1
    edited.save("a.mid")
    assert read_recording_id("a.mid") is None


def test_recording_id_depends_on_content_and_not_on_path():
    content = bytearray(20 << 20)
    Path("a").write_bytes(content)
    Path("b").write_bytes(content)
    content[9 << 20 : 10 << 20] = b"x" * (1 << 20)
    Path("c").write_bytes(content)
    assert compute_recording_id("a") == compute_recording_id("b") != compute_recording_id("c")
