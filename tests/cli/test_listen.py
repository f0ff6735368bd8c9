import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import mido
import numpy as np
import pytest
import soundfile
import typer

import pianotrans
from pianotrans import PianotransError
from pianotrans.cli.listen import listen
from pianotrans.live import listening, sources
from tests.synthesis import RATE, TUNE, compute_onset_f1, make_command

DEVICES = [
    {"name": "Speakers", "max_input_channels": 0},
    {"name": "USB microphone", "max_input_channels": 1, "default_samplerate": float(RATE)},
]


def run_listen(*arguments):
    """Run the command in this process."""
    parser = typer.Typer()
    parser.command()(listen)
    parser(list(arguments), standalone_mode=False)


def encode_wav_stream(samples):
    """Return a WAV file whose header states no length, as a recorder writes to a pipe."""
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, "PCM_16", format="WAV")
    content = bytearray(file.getvalue())
    content[4:8] = content[40:44] = b"\xff" * 4
    return bytes(content)


@pytest.fixture
def install_microphone(monkeypatch):
    """Replace sounddevice with a device that sends `samples` and then stops, as if unplugged."""

    def install(samples=(), devices=DEVICES):
        def query_devices(device=None, kind=None):
            if kind and (device not in (None, 1, "USB") or not devices):
                raise ValueError
            return devices[1] if kind else devices

        @contextmanager
        def open_stream(callback, blocksize, **_):
            for start in range(0, len(samples), blocksize):
                callback(samples[start : start + blocksize, None], blocksize, None, None)
            yield

        module = SimpleNamespace(
            query_devices=query_devices, InputStream=open_stream, PortAudioError=RuntimeError
        )
        monkeypatch.setitem(sys.modules, "sounddevice", module)
        monkeypatch.setattr(sources, "_DEVICE_TIMEOUT_SEC", 0.01)
        monkeypatch.setattr(listening, "_MAX_LAG_SEC", np.inf)

    return install


def test_unplugged_microphone_leaves_the_audio_outputs_and_no_held_key(
    install_microphone, monkeypatch, capsys, tune
):
    samples, port = tune[: round(2.3 * RATE)], Mock()  # The last key is still down.
    install_microphone(samples)
    monkeypatch.setattr(mido, "get_output_names", lambda: ["Synth"])
    monkeypatch.setattr(mido, "open_output", lambda name: port)
    with pytest.raises(PianotransError, match=r"unplugged\?; the audio so far is in take\.wav$"):
        run_listen("--device", "USB", "--midi-port", "Synth", "-o", "take.mid")
    assert np.array_equal(soundfile.read("take.wav", dtype="float32")[0], samples)
    assert compute_onset_f1(TUNE, pianotrans.load("take.mid")) == 1
    messages = [call.args[0] for call in port.send.call_args_list]
    for kind in ("note_on", "note_off"):
        assert sorted(x.note for x in messages if x.type == kind) == sorted(TUNE["pitch"])
    assert messages[-1].bytes() == [0xB0, 64, 0]
    captured = capsys.readouterr()
    names = [line.split()[2] for line in captured.out.splitlines()]
    assert sorted(names) == ["C#5", "C4", "D3", "E4", "G4"]
    assert "Listening to USB microphone" in captured.err
    assert "level [" in captured.err


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_signal_leaves_the_audio_of_an_open_pipe(tune, signal_name):
    stream = encode_wav_stream(tune)
    command = make_command("listen", "-", "-o", "take.wav", "-o", "take.csv")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, **pipes) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        process.stdin.write(stream)
        process.stdin.flush()
        # Notes are shown while the pipe is open, unless the machine is too busy for real time.
        assert any(b"C#5" in line or b"behind" in line for line in process.stdout)
        while process.poll() is None and Path("take.wav").stat().st_size < len(stream):
            time.sleep(0.01)
        process.send_signal(getattr(signal, signal_name))
        messages, status = process.stdout.read().decode(), process.wait()
        watchdog.cancel()
    stored = soundfile.read("take.wav", dtype="int16")[0].tobytes()
    assert stored == stream[44:]
    if signal_name == "SIGINT":
        assert status == 0, messages
        offline = pianotrans.transcribe("take.wav").notes
        assert (
            pianotrans.load("take.csv").notes["velocity"].tolist() == offline["velocity"].tolist()
        )
        assert compute_onset_f1(TUNE, pianotrans.load("take.csv")) == 1


def test_end_of_the_pipe_ends_the_recording(tune):
    stream = encode_wav_stream(tune[:RATE])
    command = make_command("listen", "-", "-o", "take.flac")
    process = subprocess.run(command, input=stream, capture_output=True, timeout=300)
    assert process.returncode == 0, process.stderr
    assert [line.split()[2] for line in process.stdout.splitlines()] == [b"C4", b"E4"]
    assert soundfile.read("take.flac", dtype="int16")[0].tobytes() == stream[44:]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["song.wav"], "use transcribe"),
        (["-", "--device", "USB"], "does not apply"),
        (["--device", "Line"], "give --device one of 1: 'USB microphone'$"),
        (["--latency", "20"], "from 110 to 500"),
        (["-o", "take.mp3"], "suffix"),
        (["-o", "missing/take.mid"], "does not exist"),
        (["-o", "take.mid"], "sends no audio"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(install_microphone, arguments, message):
    install_microphone()
    with pytest.raises(PianotransError, match=message):
        run_listen(*arguments)
    assert not list(Path().iterdir())


def test_missing_device_or_library_says_what_to_do(install_microphone, monkeypatch):
    install_microphone(devices=[])
    with pytest.raises(PianotransError, match="connect a microphone"):
        run_listen()
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(PianotransError, match="live extra"):
        run_listen()
    monkeypatch.setattr(sources, "import_optional", Mock(side_effect=OSError))
    with pytest.raises(PianotransError, match="libportaudio2"):
        run_listen()
