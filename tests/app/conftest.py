import queue
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from benchmarks.browser_drivers import wait_until
from pianotrans.app.server import run_server


class Client(httpx.Client):
    def connect_recording(self, query="", **options):
        url = self.base_url.join(f"api/recording?{query}").copy_with(scheme="ws")
        return connect(str(url), proxy=None, open_timeout=None, **options)

    def call(self, method, name, status=200, json=None, **query):
        response = self.request(method, f"api/{name}", params=query, json=json)
        assert response.status_code == status, response.text
        return response.json() if "json" in response.headers["content-type"] else response.content

    def upload(self, *files, **query):
        """Send paths or (name, content) pairs, wait for their notes, and return ids and errors."""
        pairs = [x if isinstance(x, tuple) else (x.name, x.read_bytes()) for x in files]
        result = self.post("api/pieces", params=query, files=[("files", x) for x in pairs]).json()
        for piece_id in result["ids"]:
            self.wait_for_status(piece_id, "ready", "empty")
        return result["ids"], result["errors"]

    def wait_for_status(self, piece_id, *statuses):
        def find_status():
            return self.call("GET", "pieces", id=piece_id)["pieces"][0]["status"] in statuses

        wait_until(find_status, f"{piece_id} is {statuses}")

    def store(self, piece_id, revision=0, status=200, edits=(), **settings):
        history = {"changes": [[*edits, *settings.items()]], "position": 1}
        state = {"revision": revision, "edits": edits, "settings": settings, "history": history}
        return self.call("PUT", "state", status, state, id=piece_id)


@contextmanager
def open_client(directory):
    """Run a server in a thread, and yield a client whose base URL has its token."""
    addresses = queue.Queue()
    thread = threading.Thread(target=run_server, args=(Path(directory), 0, addresses.put))
    thread.start()
    base_url = addresses.get(timeout=60).replace("?token=", "") + "/"
    with Client(base_url=base_url, timeout=None, trust_env=False, follow_redirects=True) as client:
        try:
            yield client
        finally:
            client.call("POST", "quit")
            thread.join()


@pytest.fixture
def start_client(working_directory):
    """Each call starts another server on the directory "library"."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(open_client("library"))


@pytest.fixture
def client(start_client):
    return start_client()
