"""Live audio as an iterator of chunks: from a microphone, or from standard input."""

import io
import threading
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any

from numpy.typing import NDArray

from pianotrans.audio.sources import Chunk
from pianotrans.live.pipe_decoding import decode_pipe
from pianotrans.runtime.errors import PianotransError, emit_warning, import_optional

_BLOCK_SEC = 0.01  # MIDI messages are sent once in each block.
_DEVICE_TIMEOUT_SEC = 3.0
_MAX_DEVICE_CHANNELS = 2


def read_standard_input() -> Iterator[Chunk]:
    """Decode any streamable format, such as WAV, as it arrives."""
    try:
        file = io.FileIO(0, closefd=False)
    except OSError as error:
        raise PianotransError(f"standard input: {error.strerror}") from error
    if file.isatty():
        raise PianotransError("standard input is a terminal; pipe a WAV stream into it, or omit -")
    return decode_pipe(file, "standard input")


def open_microphone(name: str | None, stop: threading.Event) -> tuple[str, Iterator[Chunk]]:
    """Return the name of an input device, and its audio until `stop` is set.

    Args:
        name: The device's number, or part of its name. By default, the system's default input.
    """
    sounddevice = _import_sounddevice()
    device = int(name) if name and name.isdecimal() else name
    try:
        description = sounddevice.query_devices(device, "input")
    except (ValueError, sounddevice.PortAudioError) as error:
        raise PianotransError(_describe_missing_device(sounddevice, name)) from error
    return description["name"], _read_device(sounddevice, device, description, stop)


def _import_sounddevice() -> ModuleType:
    try:
        return import_optional("sounddevice", "live")
    except OSError as error:
        raise PianotransError(
            "the PortAudio library is missing: install it, as in apt install libportaudio2"
        ) from error


def _describe_missing_device(sounddevice: ModuleType, name: str | None) -> str:
    inputs = [
        f"{index}: {device['name']!r}"
        for index, device in enumerate(sounddevice.query_devices())
        if device["max_input_channels"]
    ]
    if not inputs:
        return "no audio input was found: connect a microphone, or pipe audio into listen -"
    cause = (
        f"{name!r} does not match exactly one audio input" if name else "no input is the default"
    )
    return f"{cause}; give --device one of {', '.join(inputs)}"


def _read_device(
    sounddevice: ModuleType, device: int | str | None, description: dict, stop: threading.Event
) -> Iterator[Chunk]:
    # The queue is unbounded, so that the audio thread never waits for the disk.
    blocks: SimpleQueue[tuple[NDArray, bool]] = SimpleQueue()
    name, rate = description["name"], description["default_samplerate"]

    def enqueue_block(samples: NDArray, _count: int, _time: object, status: Any) -> None:
        blocks.put((samples.copy(), bool(status)))

    sample_count = 0
    try:
        with sounddevice.InputStream(
            device=device,
            samplerate=rate,
            channels=min(description["max_input_channels"], _MAX_DEVICE_CHANNELS),
            dtype="float32",
            blocksize=round(rate * _BLOCK_SEC),
            callback=enqueue_block,
        ):
            while not (stop.is_set() and blocks.empty()):
                samples, has_overflow = blocks.get(timeout=_DEVICE_TIMEOUT_SEC)
                if has_overflow:
                    emit_warning(f"{name}: the driver lost audio at {sample_count / rate:.1f} s")
                sample_count += len(samples)
                yield Chunk(samples.T, rate)
    except Empty:
        raise PianotransError(f"{name}: the device sends no audio; is it unplugged?") from None
    except sounddevice.PortAudioError as error:
        raise PianotransError(
            f"{name}: {error}; close other programs that use it, or choose another with --device"
        ) from error
