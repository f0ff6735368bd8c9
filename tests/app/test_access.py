"""The server is private, and a request reaches only the library."""

import os
import shutil
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus

from pianotrans.app import routes
from tests.app.pieces import write_waltz


def test_only_the_token_opens_the_app(client):
    token = client.base_url.path.strip("/")
    assert client.base_url.host == "127.0.0.1"
    for path in ("/", "/api/pieces", "/wrong/api/pieces", "/?token=wrong", "/?token=%C3%A9"):
        response = client.get(client.base_url.join(path))
        assert (response.status_code, token in response.text) == (403, False)
    response = client.get(client.base_url.join(f"/?token={token}"))
    assert "Drop a recording" in response.text
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert not client.cookies


def test_other_hosts_and_origins_are_refused(client):
    assert client.get("api/pieces", headers={"Host": "example.test"}).status_code == 400
    for origin in ("http://127.0.0.1:1", "http://example.test", "null"):
        assert client.get("api/pieces", headers={"Origin": origin}).status_code == 403
        with pytest.raises(InvalidStatus), client.connect_recording(origin=origin):
            pass
    own_origin = f"http://127.0.0.1:{client.base_url.port}"
    assert client.get("api/pieces", headers={"Origin": own_origin}).status_code == 200


def test_names_and_ids_reach_no_file_outside_the_library(client, wav):
    (piece_id,), _ = client.upload(("../../outside.json", write_waltz().read_bytes()))
    assert [x.parent.name for x in Path().rglob("piece.json")] == [piece_id]
    shutil.copytree(Path("library", piece_id), "other")
    os.symlink(Path("other").resolve(), "library/link")
    for name in (
        "../other",
        str(Path("other").resolve()),
        f"{piece_id}/../../../other",
        "link",
        "",
    ):
        client.call("GET", "piece", 404, id=name)
        client.call("DELETE", "trash", 404, id=name)
    assert client.get("app/%2e%2e/server.py").status_code == 404
    os.symlink(wav, Path("library", piece_id, "recording.wav"))
    client.call("GET", "audio", 400, id=piece_id)

    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{wav}\n#EXT-X-ENDLIST\n"
    assert client.upload(("a.m3u8", playlist.encode())) == (
        [],
        ["a.m3u8: this is a playlist; add the recordings that it lists"],
    )


def test_setting_that_names_a_file_is_not_passed_on(client):
    (piece_id,), _ = client.upload(write_waltz())
    client.store(piece_id, beats="absent.csv")
    assert client.call("GET", "score", id=piece_id, view="notation")["unitCount"]


def test_upload_over_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(routes, "MAX_UPLOAD_BYTES", 1 << 20)
    response = client.post("api/pieces", files={"files": ("a.wav", bytes(1 << 20))})
    assert response.status_code == 413
    assert response.json() == {"error": "the request is over the limit of 1 MiB"}
    assert client.call("GET", "pieces")["pieces"] == []
