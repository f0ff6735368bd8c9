"""Recordings over the WebSocket are on disk as they arrive."""

import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import pianotrans
from tests.app.pieces import LESSON_BARS, write_lesson
from tests.synthesis import RATE, TUNE, compute_onset_f1


@contextmanager
def open_recording(client, query=""):
    with client.connect_recording(query) as socket:
        assert json.loads(socket.recv()) == {"events": []}
        yield socket


def test_audio_of_a_closed_tab_is_transcribed(client, tune):
    with open_recording(client, f"rate={RATE}") as socket:
        socket.send(tune[: RATE * 3 // 4].tobytes())
        assert json.loads(socket.recv())["events"][0][1:3] == ["note_on", 60]
        socket.send(tune[RATE * 3 // 4 :].tobytes())
        json.loads(socket.recv())
        (path,) = Path("library").glob("*/recording.*")
        assert compute_onset_f1(TUNE, pianotrans.transcribe(path)) == 1  # As after a kill.
    client.wait_for_status(path.parent.name, "ready")
    assert compute_onset_f1(TUNE, pianotrans.load(path.with_name("notes.json"))) == 1


def test_midi_keyboard_is_followed_and_its_file_is_always_valid(client):
    (lesson_id,), _ = client.upload(write_lesson()[0])
    chords = [*LESSON_BARS[0], *LESSON_BARS[1], LESSON_BARS[2][0]]
    with open_recording(client, f"id={lesson_id}") as socket:
        socket.send(json.dumps([0, [0xB0, 64, 127]]))
        for index, chord in enumerate(chords):
            for velocity, time_sec in ((70, index / 2), (0, index / 2 + 0.4)):
                for pitch in chord:
                    socket.send(json.dumps([time_sec, [0x90, pitch, velocity]]))
                    position = json.loads(socket.recv()).get("position")
        assert position["bar"] == 3
        (path,) = Path("library").glob("*/takes/*/recording.mid")
        played = pianotrans.load(path)
        socket.send("stop")
        take_id = json.loads(socket.recv())["result"]["pieceId"]
    assert played.notes["pitch"].tolist() == np.concatenate(chords).tolist()
    np.testing.assert_allclose(played.notes["duration_sec"], 0.4, atol=0.002)
    assert len(played.pedal) == 1
    client.wait_for_status(take_id, "ready")
    assert client.call("GET", "piece", id=take_id)["audioStartSec"] is None


def test_empty_or_invalid_recording_leaves_no_piece(client):
    for message, keys in (("stop", ["pieceId"]), ("[0, [1]]", ["pieceId", "error"])):
        with open_recording(client) as socket:
            socket.send(message)
            result = json.loads(socket.recv())["result"]
        assert (list(result), result["pieceId"]) == (keys, None)
    assert client.call("GET", "pieces")["pieces"] == []
