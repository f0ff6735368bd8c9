import os
import shutil
from pathlib import Path

from tests.synthesis import ROOT, SAMPLES, run_command


def test_hals_and_plot_work_without_writable_cache_directories(tmp_path):
    # Permissions do not stop root, so regular files block the paths of the cache directories.
    shutil.copytree(ROOT / "pianotrans", "pianotrans", ignore=shutil.ignore_patterns("__pycache__"))
    Path("pianotrans/nmf/__pycache__").touch()
    Path("home").touch()
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("MPL", "NUMBA", "XDG"))
    }
    environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    options = ["--end", 3, "--solver", "hals", "-o", "a.mid", "--plot", "a.png"]
    process = run_command("transcribe", SAMPLES / "mozart.wav", *options, env=environment)
    assert process.stderr.count("NUMBA_CACHE_DIR") == 1
    assert Path("a.png").stat().st_size > 10_000
