"""The terminal output of `listen`: a line on stdout for each note, and the level on stderr."""

import math
import shutil
import sys
from typing import Self

import numpy as np

from pianotrans.cli.terminal import print_message
from pianotrans.live.listening import Update
from pianotrans.live.sample_buffer import convert_block
from pianotrans.music.spelling import format_pitch

_REFRESH_SEC, _LOG_INTERVAL_SEC = 0.1, 5.0  # On a terminal, and otherwise.
_METER_WIDTH, _METER_RANGE_DB = 20, 60
_CLIPPING_PEAK = 0.999
_SILENCE_SEC = 3.0  # Exact zeros for this long come from a muted or a blocked input.


class LiveDisplay:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._interval_sec = _REFRESH_SEC if self._is_terminal else _LOG_INTERVAL_SEC
        self._next_status_sec, self._peak, self._status_width = 0.0, 0.0, 0
        self._held_pitches: set[int] = set()
        self._is_pedal_down = self._has_signal = False

    def show_update(self, update: Update) -> None:
        for time_sec, kind, pitch, velocity in update.events.tolist():
            if kind == "note_on":
                self._held_pitches.add(pitch)
                self._draw_status("")
                print(f"{time_sec:8.2f} s  {format_pitch(pitch):<4} velocity {velocity}")
            elif kind == "note_off":
                self._held_pitches.discard(pitch)
            else:
                self._is_pedal_down = kind == "pedal_down"
        peak = float(np.abs(convert_block(update.samples, None)).max(initial=0))
        self._peak, self._has_signal = max(self._peak, peak), self._has_signal or peak > 0
        if update.samples.size and update.time_sec >= self._next_status_sec:
            (self._draw_status if self._is_terminal else print_message)(
                self._format_status(update.time_sec)
            )
            self._next_status_sec, self._peak = update.time_sec + self._interval_sec, 0.0

    def _format_status(self, time_sec: float) -> str:
        level_db = 20 * math.log10(self._peak) if self._peak else -math.inf
        filled = round(_METER_WIDTH * min(max(1 + level_db / _METER_RANGE_DB, 0), 1))
        words = [format_pitch(pitch) for pitch in sorted(self._held_pitches)]
        words += ["pedal"] * self._is_pedal_down
        if self._peak >= _CLIPPING_PEAK:
            words.insert(0, "clipping: lower the gain ")
        if not self._has_signal and time_sec >= _SILENCE_SEC:
            words.insert(0, "no signal: is the input muted or blocked?")
        minutes, seconds = divmod(int(time_sec), 60)
        meter = ("#" * filled).ljust(_METER_WIDTH, ".")
        return (
            f"{minutes}:{seconds:02} level [{meter}] {level_db:4.0f} dB  {' '.join(words)}".rstrip()
        )

    def _draw_status(self, text: str) -> None:
        """Overwrite the terminal's last line, and leave the cursor at its start."""
        if self._is_terminal:
            text = text[: shutil.get_terminal_size().columns - 1]
            print(text.ljust(self._status_width), end="\r", file=sys.stderr, flush=True)
            self._status_width = len(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw_status("")
