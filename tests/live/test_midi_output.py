import sys
from unittest.mock import Mock

import mido
import pytest

from pianotrans import PianotransError
from pianotrans.live.events import make_events
from pianotrans.live.midi_output import MidiOutput, open_midi_port

PEDAL_DOWN, PEDAL_UP = [0xB0, 64, 127], [0xB0, 64, 0]


def get_sent_bytes(port):
    return [call.args[0].bytes() for call in port.send.call_args_list]


def test_events_are_sent_at_a_constant_delay_and_released_on_exit():
    port = Mock()
    rows = [(1.0, "note_on", 60, 70), (1.02, "pedal_down", 0, 0), (1.06, "note_on", 64, 50)]
    with pytest.raises(KeyboardInterrupt), MidiOutput(port, 0.2) as output:
        output.send_events(make_events(rows), 1.19)
        assert get_sent_bytes(port) == []
        output.send_events(make_events(), 1.23)
        assert get_sent_bytes(port) == [[0x90, 60, 70], PEDAL_DOWN]
        raise KeyboardInterrupt
    assert get_sent_bytes(port)[2:] == [[0x80, 60, 0], PEDAL_UP]
    port.close.assert_called_once()


@pytest.fixture
def port_names(monkeypatch):
    monkeypatch.setattr(mido, "get_output_names", lambda: ["Synth", "Synth 2", "IAC Bus 1"])
    monkeypatch.setattr(mido, "open_output", lambda name, virtual=False: (name, virtual))
    monkeypatch.setattr(sys, "platform", "linux")


@pytest.mark.parametrize(
    "name, expected",
    [("Synth", ("Synth", False)), ("iac", ("IAC Bus 1", False)), ("Piano", ("Piano", True))],
)
def test_port_is_found_by_name_or_created(port_names, name, expected):
    assert open_midi_port(name) == expected


def test_ambiguous_or_impossible_port_lists_the_choices(port_names, monkeypatch):
    with pytest.raises(PianotransError, match=r"several MIDI ports.*'Synth', 'Synth 2'$"):
        open_midi_port("syn")
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(PianotransError, match=r"loopMIDI.*'IAC Bus 1'"):
        open_midi_port("Piano")


@pytest.mark.parametrize(
    "error, message", [(ImportError(), "live extra"), (RuntimeError("no ALSA"), "no ALSA.*snd-seq")]
)
def test_missing_backend_says_what_to_do(monkeypatch, error, message):
    monkeypatch.setattr(mido, "get_output_names", Mock(side_effect=error))
    with pytest.raises(PianotransError, match=message):
        open_midi_port("Piano")
