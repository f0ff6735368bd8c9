"""ONNX Runtime must not start its telemetry uploader or write a device id."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.synthesis import make_command


def test_transcribe_opens_no_connection_and_leaves_home_and_temp_empty(wav):
    home, temporary = Path("home").absolute(), Path("temporary").absolute()
    home.mkdir()
    temporary.mkdir()
    excluded = ("ORT_", "XDG_", "NO_PROXY")
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith(excluded)}
    environment |= {"HOME": str(home), "TMPDIR": str(temporary)}

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        environment |= dict.fromkeys(["http_proxy", "https_proxy"], address)
        command, connections = make_command("transcribe", wav), []
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            monitor = psutil.Process(process.pid)
            while process.poll() is None:
                with suppress(psutil.Error):  # The process may exit during the call.
                    connections += monitor.net_connections("inet")
                time.sleep(0.005)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()

    assert process.returncode == 0
    assert connections == []
    assert [*home.iterdir(), *temporary.iterdir()] == []
