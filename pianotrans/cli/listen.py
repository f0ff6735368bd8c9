import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import pianotrans
from pianotrans.cli import parameters as shared
from pianotrans.cli.hints import print_assumptions
from pianotrans.cli.terminal import ProgressBar, print_message
from pianotrans.cli.transcribe import OUTPUT_KINDS
from pianotrans.live.latency import DEFAULT_LATENCY_MS, LATENCY_RANGE_MS
from pianotrans.music.tempo import DEFAULT_BPM
from pianotrans.outputs.writing import check_writable, find_suffix
from pianotrans.pipeline.options import Options
from pianotrans.runtime.errors import PianotransError

_SOURCE_HELP = "- reads a stream, such as WAV, on standard input. [default: a microphone]"
_DEVICE_HELP = "The audio input: its number, or part of its name. [default: the system's]"
_PORT_HELP = "Send MIDI to this port. If there is none of this name, a virtual one is created."
_LATENCY_HELP = (
    f"The delay from a note to its MIDI message, from {LATENCY_RANGE_MS[0]} to "
    f"{LATENCY_RANGE_MS[1]}. Longer is more accurate."
)
_OUTPUT_HELP = (
    "Record to .wav or .flac. Any output of transcribe is written at the end, from the recording, "
    "which is by default a .wav beside the first. Can be repeated."
)
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def listen(
    context: Context,
    source: Annotated[str | None, Argument(metavar="[-]", help=_SOURCE_HELP)] = None,
    device: Annotated[str | None, Option(metavar="NAME", help=_DEVICE_HELP)] = None,
    midi_port: Annotated[str | None, Option(metavar="NAME", help=_PORT_HELP)] = None,
    latency: Annotated[float, Option(metavar="MS", help=_LATENCY_HELP)] = DEFAULT_LATENCY_MS,
    outputs: Annotated[list[Path], shared.make_output_option(_OUTPUT_HELP)] = [],
    decoder: shared.Decoder = Options.decoder,
    solver: shared.Solver = Options.solver,
    sensitivity: shared.Sensitivity = Options.sensitivity,
    tuning: shared.Tuning = None,
    piano: shared.Piano = None,
    dynamics: shared.Dynamics = None,
    pedal: shared.Pedal = Options.pedal,
) -> None:
    """Transcribe a microphone as you play, and send the notes as MIDI. Ctrl-C stops."""
    from pianotrans.audio.spectrogram import SAMPLE_RATE
    from pianotrans.cli.live_display import LiveDisplay
    from pianotrans.live.listening import Capture, transcribe_blocks
    from pianotrans.live.midi_output import MidiOutput, open_midi_port
    from pianotrans.live.sources import open_microphone, read_standard_input

    if source not in (None, "-"):
        raise PianotransError(f"{source}: listen takes only -; use transcribe for a file")
    if source and device:
        raise PianotransError("--device does not apply to standard input; omit it, or omit -")
    audio_paths, note_paths = _split_outputs(outputs, piano)
    options = shared.get_options(context, "source", "device", "midi_port", "latency", "outputs")
    create_transcriber: Callable[[float], pianotrans.LiveTranscriber] = partial(
        pianotrans.LiveTranscriber, latency=latency, **options
    )
    # This also checks the options and loads the models before any audio arrives.
    delay_sec = create_transcriber(SAMPLE_RATE).latency / 1000

    with ExitStack() as stack:
        stop = stack.enter_context(_catch_stop_signals())
        name, chunks = (
            ("standard input", read_standard_input()) if source else open_microphone(device, stop)
        )
        port = None if midi_port is None else open_midi_port(midi_port)
        midi = None if port is None else stack.enter_context(MidiOutput(port, delay_sec))
        destinations = [f"sending MIDI to {port.name}"] if port is not None else []
        destinations += [f"recording to {path}" for path in audio_paths]
        print_message(f"{', '.join([f'Listening to {name}', *destinations])}. Ctrl-C stops.")
        capture = stack.enter_context(Capture(chunks, audio_paths, stop))
        display = stack.enter_context(LiveDisplay())
        error: Exception | None = None
        try:
            for update in transcribe_blocks(capture.iter_blocks(), create_transcriber):
                if midi:
                    midi.send_events(update.events, update.time_sec)
                display.show_update(update)
        except PianotransError as live_error:  # A port or the terminal has failed.
            error = live_error

    recording, error = capture.get_recorded_path(), capture.error or error
    try:
        if recording:
            _transcribe_recording(recording, note_paths, options)
        elif outputs and not error:
            raise PianotransError(f"{name}: no audio arrived, so nothing was written")
    except PianotransError as output_error:
        error = error or output_error
    if isinstance(error, PianotransError) and recording:
        raise PianotransError(f"{error}; the audio so far is in {recording}") from error
    if error:
        raise error


def _split_outputs(outputs: list[Path], piano: Path | None) -> tuple[list[Path], list[Path]]:
    """Return the paths of the recordings and of the other outputs, which need a recording."""
    from pianotrans.api.saving import PERFORMANCE_ENCODERS, SCORE_SUFFIXES
    from pianotrans.live.recorder import AUDIO_SUFFIXES

    suffixes = [*AUDIO_SUFFIXES, *PERFORMANCE_ENCODERS, *SCORE_SUFFIXES]
    shared.check_outputs(outputs, [piano], suffixes=suffixes, kinds=OUTPUT_KINDS)
    audio_paths = [path for path in outputs if find_suffix(path, AUDIO_SUFFIXES)]
    note_paths = [path for path in outputs if path not in audio_paths]
    if note_paths and not audio_paths:
        first = note_paths[0]
        stem = first.name[: -len(find_suffix(first, suffixes) or "")]
        audio_paths = [first.with_name(f"{stem}.wav")]
    for path in audio_paths:
        check_writable(path, ["/dev/stdin"])  # A file that is redirected to it is an input.
    return audio_paths, note_paths


@contextmanager
def _catch_stop_signals() -> Iterator[threading.Event]:
    """Yield an event that a signal sets, so that no signal interrupts a write or a release."""
    stop = threading.Event()
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    previous = {number: signal.getsignal(number) for number in numbers}
    for number, handler in previous.items():
        if number == signal.SIGINT or handler != signal.SIG_IGN:  # As nohup leaves SIGHUP.
            signal.signal(number, lambda *_: stop.set())
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _transcribe_recording(recording: Path, paths: list[Path], options: dict[str, Any]) -> None:
    from pianotrans.api.performance import save_performance

    if not paths:
        print_message(f"Wrote {recording}")
        return
    with ProgressBar() as progress:
        result = pianotrans.transcribe(recording, **options, progress=progress)
        notation = save_performance(result, paths, DEFAULT_BPM, progress=progress)
    print_message(f"{recording}: {result.summary()}{shared.format_written_paths(*paths)}")
    if notation:
        print_assumptions(notation)
