"""Local and cluster execution, with real worker processes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from pianotrans import run_batch
from tests.synthesis import ROOT, make_command, run_command


def read_midi_files(directory):
    return {path.name: path.read_bytes() for path in Path(directory).glob("*.mid")}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_batch(*arguments):
    process = subprocess.Popen(
        make_command("batch", *arguments, "-o", "run"), stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: len(list(Path("run/.pianotrans").glob("*.json"))) >= 2)
    return process


@pytest.fixture(scope="module")
def expected(large_dataset, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("reference")
    run_batch(large_dataset, output_directory, jobs=1)
    return read_midi_files(output_directory)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_run_resumes_after_sigint_and_sigkill(large_dataset, expected):
    process = start_batch(large_dataset, "--jobs", 2)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    first, done_count = (
        min(Path("run").glob("*.mid"), key=lambda path: path.stat().st_mtime),
        len(read_midi_files("run")),
    )
    stamp = first.stat().st_mtime_ns
    process = start_batch(large_dataset, "--jobs", 2)
    wait_until(lambda: len(read_midi_files("run")) > done_count)
    process.kill()
    process.communicate(timeout=60)  # This returns only once the workers are gone too.
    assert len(read_midi_files("run")) < len(expected)
    run_command("batch", large_dataset, "-o", "run", "--jobs", 2)
    assert read_midi_files("run") == expected
    assert first.stat().st_mtime_ns == stamp


def test_crashed_worker_is_replaced(large_dataset, expected):
    process = start_batch(large_dataset, "--jobs", 2)
    max(psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss).kill()
    assert "0 failed" in process.communicate(timeout=120)[1]
    assert read_midi_files("run") == expected


def test_workers_leave_the_home_and_temporary_directories_empty(wav):
    for name in ("in", "home", "temporary"):
        os.mkdir(name)
    for name in ("a.wav", "b.wav"):
        shutil.copy(wav, Path("in", name))
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_"))}
    environment |= {"HOME": str(Path("home").resolve()), "TMPDIR": str(Path("temporary").resolve())}
    run_command("batch", "in", "-o", "run", "--jobs", 2, env=environment)
    assert len(read_midi_files("run")) == 2
    assert os.listdir("home") == os.listdir("temporary") == []


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, protocol="tcp"
    ) as cluster:
        yield cluster


@contextmanager
def start_dask_worker(cluster, **environment):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    with subprocess.Popen(
        command, stderr=subprocess.DEVNULL, env=os.environ | environment
    ) as worker:
        try:
            yield worker
        finally:
            worker.kill()


def test_dask_cluster_recovers_from_a_worker_crash(large_dataset, expected, cluster):
    with start_dask_worker(cluster) as worker, start_dask_worker(cluster):
        wait_until(lambda: len(cluster.scheduler.workers) == 2)
        process = start_batch(large_dataset, "--scheduler", cluster.scheduler_address)
        worker.kill()
        assert len(read_midi_files("run")) < len(expected)
        assert "0 failed" in process.communicate(timeout=120)[1]
    assert read_midi_files("run") == expected


def make_modified_installation(module, source):
    """Copy the package, append `source` to `module`, and return the copy's PYTHONPATH."""
    shutil.copytree(ROOT / "pianotrans", "modified/pianotrans")
    with open(Path("modified/pianotrans", module), "a") as file:
        file.write(source)
    return str(Path("modified").resolve())


@pytest.mark.parametrize(
    ("module", "source", "cause"),
    [
        ("__init__.py", "raise ModuleNotFoundError", "has no pianotrans"),
        ("__init__.py", "__version__ = '0.0.9'", "has pianotrans 0.0.9"),
        ("audio/spectrogram.py", "HOP //= 2", "with other code"),
    ],
)
def test_dask_worker_with_another_installation_is_named(wav, cluster, module, source, cause):
    python_path = make_modified_installation(module, source)
    os.mkdir("in")
    shutil.move(wav, "in")
    command = make_command("batch", "in", "-o", "run", "--scheduler", cluster.scheduler_address)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "no workers yet" in process.stderr.readline()
            with start_dask_worker(cluster, PYTHONPATH=python_path):
                (line,) = process.communicate(timeout=60)[1].splitlines()
                (address,) = cluster.scheduler.workers
        finally:
            process.kill()
    assert process.returncode == 1
    assert line.startswith(f"error: the Dask worker {address} ")
    assert cause in line
    assert not read_midi_files("run")


def test_result_of_another_front_end_is_stale(wav):
    os.mkdir("in")
    shutil.move(wav, "in")
    python_path = make_modified_installation("audio/spectrogram.py", "UNUSED = 1")
    run_command("batch", "in", "-o", "run", env=os.environ | {"PYTHONPATH": python_path})
    assert [run_batch("in", "run").resumed for _ in range(2)] == [0, 1]
