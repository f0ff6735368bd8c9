"""The performed notes and the pedals of a match file, in version 1.0.0 or an earlier one."""

import re
from pathlib import Path

from pianotrans.formats.note_objects import merge_tracks
from pianotrans.music.controls import SOFT, SUSTAIN
from pianotrans.music.sequence import NoteSequence
from pianotrans.music.spelling import SpelledPitch
from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

_TERM_PATTERN = re.compile(r"(?:^|-)(note|sustain|soft)\((.*)")
_CONTROLLERS = {"sustain": SUSTAIN, "soft": SOFT}
_ALTERS = {"bb": -2, "b": -1, "n": 0, "#": 1, "x": 2, "##": 2}


def load_match(path: PathLike) -> NoteSequence:
    with wrap_file_errors(path, "cannot be read"):
        text = Path(path).read_text("utf-8-sig", errors="replace")
    clock = dict(re.findall(r"info\(midiClock(Units|Rate), *([1-9]\d{0,9})\)", text))
    if len(clock) < 2:
        raise PianotransError(f"{path}: not a match file: no midiClockUnits or midiClockRate")
    tick_sec = int(clock["Rate"]) / int(clock["Units"]) / 1e6
    notes, controls = {}, []
    for line_number, line in enumerate(text.splitlines(), 1):
        if line.startswith("info(") or not (term := _TERM_PATTERN.search(line.strip())):
            continue
        name, arguments = term[1], term[2].replace(" ", "")
        with wrap_file_errors(
            f"{path}, line {line_number}", f"invalid {name}", ValueError, KeyError
        ):
            fields = arguments[: arguments.index(")")].split(",")
            if name == "note":  # One performed note can appear in several lines.
                onset, release, pitch, velocity = _parse_note(fields[1:])
                notes[tuple(fields)] = onset * tick_sec, release * tick_sec, pitch, velocity
            else:
                tick, value = map(float, fields)
                controls.append((tick * tick_sec, _CONTROLLERS[name], value))
    return merge_tracks([(list(notes.values()), controls)], str(path))


def _parse_note(fields: list[str]) -> tuple[float, float, float, float]:
    """Return the onset and the release in ticks, the pitch and the velocity."""
    if "".join(fields).startswith("["):  # Before version 1.0.0, the pitch is spelled.
        step, accidental, octave, onset, release, *_, velocity = fields
        spelling = SpelledPitch(step[1:].upper(), _ALTERS[accidental[:-1]], int(octave))
        return float(onset), float(release), spelling.pitch, float(velocity)
    pitch, onset, release, velocity, *_ = fields
    return float(onset), float(release), float(pitch), float(velocity)
