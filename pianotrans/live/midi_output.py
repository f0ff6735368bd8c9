"""Events as MIDI messages on a port, each at a constant delay after its own time."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import mido

from pianotrans.live.events import Events
from pianotrans.runtime.errors import PianotransError

_SUSTAIN_CONTROL = 64


def open_midi_port(name: str) -> Any:
    """Open the output port whose name is or contains `name`, or else create a virtual one."""
    try:
        with _discard_native_messages():
            names = list(dict.fromkeys(mido.get_output_names()))
        matches = [name] if name in names else [x for x in names if name.lower() in x.lower()]
        if len(matches) == 1:
            return mido.open_output(matches[0])
        if not matches and sys.platform != "win32":
            return mido.open_output(name, virtual=True)
    except ImportError as error:
        raise PianotransError(
            "python-rtmidi is not installed: install pianotrans with its live extra, as in "
            'pip install ".[live]" in its source directory'
        ) from error
    except Exception as error:  # Each of mido's backends has its own exception types.
        raise PianotransError(
            f"the MIDI port {name!r} cannot be opened ({error}); check that the system's MIDI "
            "service is running, on Linux with modprobe snd-seq"
        ) from error
    listing = ", ".join(map(repr, matches or names))
    if matches:
        raise PianotransError(f"{name!r} matches several MIDI ports; give one of {listing}")
    raise PianotransError(
        f"no MIDI port matches {name!r}, and Windows has no virtual ports: create one with "
        f"loopMIDI, or give one of {listing}"
    )


@contextmanager
def _discard_native_messages() -> Iterator[None]:
    """Redirect descriptor 2, to which ALSA prints the errors that it also returns."""
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


class MidiOutput:
    """Sends events to `port` after `delay_sec`, so that their rhythm is kept.

    The transcriber returns events in steps, so their own delays vary. Closing releases every key
    and the pedal, and closes `port`.
    """

    def __init__(self, port: Any, delay_sec: float) -> None:
        self._port, self._delay_sec = port, delay_sec
        self._pending: deque[tuple[float, str, int, int]] = deque()
        self._held_pitches: set[int] = set()

    def send_events(self, events: Events, time_sec: float) -> None:
        """Queue `events`, and send those that are due when the stream is at `time_sec`."""
        self._pending.extend(events.tolist())
        while self._pending and self._pending[0][0] + self._delay_sec <= time_sec:
            self._send_message(*self._pending.popleft()[1:])

    def _send_message(self, kind: str, pitch: int = 0, velocity: int = 0) -> None:
        if kind.startswith("pedal"):
            value = 127 * (kind == "pedal_down")
            message = mido.Message("control_change", control=_SUSTAIN_CONTROL, value=value)
        else:
            message = mido.Message(kind, note=pitch, velocity=velocity)
            (self._held_pitches.add if kind == "note_on" else self._held_pitches.discard)(pitch)
        try:
            self._port.send(message)
        except Exception as error:
            raise PianotransError(f"the MIDI port does not accept messages: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(PianotransError):  # A port that has failed has no notes to release.
            for pitch in sorted(self._held_pitches):
                self._send_message("note_off", pitch)
            self._send_message("pedal_up")
        self._port.close()
