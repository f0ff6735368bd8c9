"""Standard MIDI Files."""

from pianotrans.formats.midi.reader import MidiContent, load_midi, read_midi, read_note_rows
from pianotrans.formats.midi.writer import encode_midi

__all__ = [
    "MidiContent",
    "encode_midi",
    "load_midi",
    "read_midi",
    "read_note_rows",
]
