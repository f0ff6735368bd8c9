"""Pieces come in, are stored, and are deleted and restored."""

import io
import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pianotrans
from pianotrans.app import jobs
from tests.app.pieces import WALTZ, list_waltz_notes, read_written_notes, write_waltz
from tests.synthesis import RATE, ROOT, TUNE, compute_onset_f1, encode_audio


def list_titles(client, key="pieces"):
    return sorted(piece["title"] for piece in client.call("GET", "pieces")[key])


def test_video_is_kept_untouched_transcribed_and_played(client, tune):
    video = encode_audio(Path("Dvořák 月光.mp4"), tune, RATE, "aac", video=True)
    (piece_id,), errors = client.upload(video)
    directory = Path("library", piece_id)
    assert (errors, list_titles(client)) == ([], ["Dvořák 月光"])
    assert (directory / "recording.mp4").read_bytes() == video.read_bytes()
    assert compute_onset_f1(TUNE, pianotrans.load(directory / "notes.json")) == 1
    assert len(client.call("GET", "activations", id=piece_id)) > 100

    shutil.rmtree(directory / "derived")
    samples, rate = soundfile.read(io.BytesIO(client.call("GET", "audio", id=piece_id)))
    first_sec = np.argmax(np.abs(samples[:, 0]) > 0.01) / rate
    assert first_sec == pytest.approx(TUNE["onset_sec"][0], abs=0.01)
    response = client.get("api/audio", params={"id": piece_id}, headers={"Range": "bytes=0-3"})
    assert (response.status_code, response.content) == (206, b"fLaC")
    assert client.call("GET", "piece", id=piece_id)["evidence"] is None


def test_note_file_opens_with_its_recording_and_bad_files_are_named(client, wav):
    pianotrans.Performance(TUNE[:2]).save("tune.corrected.mid")
    bad_files = [("page.wav", b"<html>"), ("empty.mp3", b""), ("a.mid", b"x"), ("b.xml", b"<a/>")]
    (piece_id,), errors = client.upload(wav, Path("tune.corrected.mid"), *bad_files)
    assert sorted(x.split(": ")[0] for x in errors) == sorted(name for name, _ in bad_files)
    data = client.call("GET", "piece", id=piece_id)
    assert (data["notes"]["pitch"], data["audioStartSec"]) == ([60, 64], 0)
    assert data["endSec"] == pytest.approx(3, abs=0.01)
    assert [x.name for x in Path("library").iterdir() if x.name[0] != "."] == [piece_id]


def test_silence_is_an_empty_score(client):
    soundfile.write("silence.wav", np.zeros(RATE), RATE)
    (piece_id,), _ = client.upload(Path("silence.wav"))
    score = client.call("GET", "score", id=piece_id, view="notation")
    assert (score["summary"], score["anchors"]) == ("no notes", [])
    query = {"id": piece_id, "view": "notation", "start": 0, "number": 1}
    assert client.call("GET", "page", key=score["key"], **query)["stop"] == 1
    client.call("GET", "page", 409, key="outdated", **query)
    assert client.call("GET", "readings", id=piece_id) == []


def test_cancelled_transcription_keeps_the_recording_and_resumes(client, wav, monkeypatch):
    is_cancelled, store_notes = threading.Event(), jobs.store_notes

    def store_after_cancel(*arguments):
        is_cancelled.wait()
        return store_notes(*arguments)

    monkeypatch.setattr(jobs, "store_notes", store_after_cancel)
    (piece_id,) = client.post("api/pieces", files={"files": wav.open("rb")}).json()["ids"]
    client.wait_for_status(piece_id, "running")
    client.call("DELETE", "transcription", id=piece_id)
    is_cancelled.set()
    client.upload(write_waltz())  # It is queued after the cancelled job.
    assert sorted(x.name for x in Path("library", piece_id).iterdir()) == [
        "piece.json",
        "recording.wav",
    ]
    client.wait_for_status(piece_id, "stopped")
    client.call("POST", "transcription", id=piece_id)
    client.wait_for_status(piece_id, "ready")


def test_second_server_cannot_overwrite_an_edit(client, start_client):
    (piece_id,), _ = client.upload(write_waltz())
    other = start_client()
    assert client.store(piece_id, edits=[[0, None]]) == {"revision": 1}
    assert "another tab" in other.store(piece_id, status=409, edits=[[1, None]])["error"]
    other.call("PUT", "title", json={"title": " New\nname "}, id=piece_id)
    other.call("GET", "export", 409, id=piece_id, format="json", revision=0)
    saved = json.loads(other.call("GET", "export", id=piece_id, format="json", revision=1))
    assert (saved["title"], len(saved["notes"])) == ("New name", len(WALTZ) - 1)


@pytest.mark.parametrize("edit", [[0, {"pitch": 60}], "x", [0, {"down_sec": 2, "up_sec": 1}]])
def test_invalid_edit_is_not_stored(client, edit):
    (piece_id,), _ = client.upload(write_waltz())
    client.store(piece_id, status=400, edits=[edit])
    assert client.call("GET", "state", id=piece_id)["revision"] == 0


def test_deleted_piece_and_take_come_back(client):
    (piece_id,), _ = client.upload(write_waltz())
    (take_id,), _ = client.upload(write_waltz("take.json"), id=piece_id)
    for deleted_id in (take_id, piece_id):
        client.call("DELETE", "piece", id=deleted_id)
    assert (list_titles(client), list_titles(client, "deleted")) == ([], ["take", "waltz"])
    client.call("POST", "trash", 404, id=take_id)
    for deleted_id in (piece_id, take_id):
        client.call("POST", "trash", id=deleted_id)
    assert client.call("GET", "piece", id=take_id)["notes"]["pitch"] == WALTZ["pitch"].tolist()
    client.call("DELETE", "piece", id=piece_id)
    client.call("DELETE", "trash", id=piece_id)
    assert not list(Path("library").rglob("*.json"))


@pytest.mark.parametrize(
    ("content", "cause"), [("{", "the file is damaged"), ('{"pianotrans_piece": 2}', "upgrade")]
)
def test_unreadable_piece_is_listed_with_its_cause_and_left_alone(client, content, cause):
    (piece_id,), _ = client.upload(write_waltz())
    (path := Path("library", piece_id, "piece.json")).write_text(content)
    (piece,) = client.call("GET", "pieces")["pieces"]
    assert piece["status"] == "damaged"
    assert cause in piece["message"]
    client.store(piece_id, status=400)
    assert path.read_text() == content


def test_library_of_format_1_opens_whole(start_client):
    shutil.copytree(ROOT / "tests" / "stored" / "library-1", "library")
    client = start_client()
    lesson, take = client.call("GET", "pieces", id="waltz-000001")["pieces"]
    assert (lesson["title"], lesson["hasScore"], take["status"]) == ("Valse", True, "ready")
    content = client.call("GET", "export", id=lesson["id"], format="musicxml")
    expected = list_waltz_notes()
    expected[1:4] = [(1, 71, 1), (1, 76, 2)]  # One note is lowered, one deleted, one moved.
    assert read_written_notes(content) == (["3/4"], sorted(expected))
    assert b"Anonymous" in content
    marks = client.call("GET", "score", id=take["id"], view="marks")
    assert marks["annotations"]["mistakeSummary"] == "1 wrong note"
