import os
import socket
import sys
from pathlib import Path

import pytest

from tests.synthesis import run_command


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a desktop entry")
def test_shortcut_starts_the_app_in_its_library(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path)}
    run_command("app", "--create-shortcut", "--directory", "my pieces", env=environment)
    (entry,) = tmp_path.rglob("*.desktop")
    fields = dict(line.split("=", 1) for line in entry.read_text().splitlines() if "=" in line)
    assert fields["Exec"] == f"{sys.executable} -m pianotrans app --directory ."
    assert Path(fields["Path"]) == tmp_path / "my pieces"
    assert Path(fields["Icon"]).is_file()


def test_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        process = run_command("app", "--no-browser", "--directory", "a", "--port", port, status=1)
    assert process.stderr.startswith(f"error: port {port}: ")
