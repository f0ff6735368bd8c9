import os
import subprocess

import pytest

from tests.synthesis import SAMPLES, make_command

EVALUATE = ["evaluate", SAMPLES / "mozart.mid", SAMPLES / "mozart.mid"]
pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def run_with_stdout(arguments, **options):
    process = subprocess.run(make_command(*arguments), stderr=subprocess.PIPE, text=True, **options)
    return process.returncode, process.stderr.splitlines()


@pytest.mark.parametrize("arguments", [["transcribe", "tune.wav", "--json"], EVALUATE, ["--help"]])
def test_full_standard_output_gives_one_line(wav, arguments):
    with open("/dev/full", "wb") as full:
        result = run_with_stdout(arguments, stdout=full)
    assert result == (1, ["error: standard output: No space left on device"])


def test_closed_standard_output_gives_one_line():
    result = run_with_stdout(["--version"], preexec_fn=lambda: os.close(1))
    assert result == (1, ["error: standard output: Bad file descriptor"])


def test_closed_pipe_is_silent():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        assert run_with_stdout(["--version"], stdout=pipe) == (1, [])
