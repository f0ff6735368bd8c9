"""Names of pitches and keys, from positions on the line of fifths (F = -1, C = 0, G = 1)."""

import re
from typing import NamedTuple, Self

from pianotrans.runtime.errors import PianotransError

MAX_FIFTHS = 7
_STEPS = "FCGDAEB"
_RELATIVE_MINOR_FIFTHS = 3  # From C to A.
_KEY_PATTERN = re.compile(r"(?i:([a-g])[ -]*(#|♯|sharp|b|♭|flat)?[ -]*(major|maj|minor|min)?)(m)?")
_ALTERS = {"": 0, "#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}


class SpelledPitch(NamedTuple):
    """A letter, an alteration in semitones, and the letter's octave (MIDI pitch 60 is C4)."""

    step: str
    alter: int
    octave: int

    @classmethod
    def from_fifths(cls, pitch: int, fifths: int) -> Self:
        """Spell the MIDI `pitch` as the name at position `fifths` on the line of fifths."""
        alter, step_index = divmod(int(fifths) + 1, 7)
        return cls(_STEPS[step_index], alter, (int(pitch) - alter) // 12 - 1)

    @classmethod
    def from_step(cls, pitch: int, step: str, alter: int, added_fifths: int = 0) -> Self:
        """Spell the MIDI `pitch` with a letter and an alteration, transposed by `added_fifths`."""
        return cls.from_fifths(pitch, _get_fifths(step, alter) + added_fifths)

    @property
    def pitch(self) -> int:
        return 12 * (self.octave + 1) + 7 * _get_fifths(self.step, 0) % 12 + self.alter

    @property
    def fifths(self) -> int:
        """The position on the line of fifths."""
        return _get_fifths(self.step, self.alter)

    @property
    def class_name(self) -> str:
        """The name without the octave, such as `Eb`."""
        return self.step + "#" * self.alter + "b" * -self.alter

    @property
    def printed_name(self) -> str:
        """The name without the octave, with accidental signs, such as `E♭`."""
        return self.step + "♯" * self.alter + "♭" * -self.alter

    @property
    def name(self) -> str:
        return f"{self.class_name}{self.octave}"


class Key(NamedTuple):
    """A key signature, as a count of sharps (negative for flats), and a mode."""

    fifths: int = 0
    is_minor: bool = False

    @classmethod
    def from_tonic(cls, pitch_class: int, is_minor: bool = False) -> Self:
        """The key with the fewest accidentals. Ties give F# major and Eb minor."""
        fifths = 7 * int(pitch_class) - _RELATIVE_MINOR_FIFTHS * is_minor
        return cls(_wrap_fifths(fifths, -5 - is_minor), bool(is_minor))

    @property
    def tonic_name(self) -> str:
        tonic_fifths = self.fifths + _RELATIVE_MINOR_FIFTHS * self.is_minor
        return SpelledPitch.from_fifths(0, tonic_fifths).class_name

    @property
    def name(self) -> str:
        return f"{self.tonic_name} {'minor' if self.is_minor else 'major'}"


C_MAJOR = Key()


def parse_key(text: str) -> Key:
    """Parse a name such as `F minor`, `Bb`, `c#m` or `E-flat major`. The default mode is major."""
    match = _KEY_PATTERN.fullmatch(str(text).strip())
    if not match:
        raise PianotransError(f"key must be a name such as 'F minor' or 'Bb major', got {text!r}")
    is_minor = (match[3] or "").lower().startswith("min") or bool(match[4])
    tonic_fifths = _get_fifths(match[1].upper(), _ALTERS[(match[2] or "").lower()])
    key = Key(tonic_fifths - _RELATIVE_MINOR_FIFTHS * is_minor, is_minor)
    if abs(key.fifths) > MAX_FIFTHS:
        raise PianotransError(
            f"key {text!r} needs {abs(key.fifths)} accidentals (maximum {MAX_FIFTHS}); "
            f"use '{Key.from_tonic(7 * tonic_fifths, is_minor).name}'"
        )
    return key


def spell_pitch(pitch: int, key: Key = C_MAJOR) -> SpelledPitch:
    """Spell from Ab to C# on the line of fifths in C major, Eb to G# in A minor."""
    lowest_fifths = key.fifths - 4 + key.is_minor
    return SpelledPitch.from_fifths(pitch, _wrap_fifths(7 * int(pitch), lowest_fifths))


def format_pitch(pitch: int, key: Key = C_MAJOR) -> str:
    """Scientific pitch notation, such as `Eb4`."""
    return spell_pitch(pitch, key).name


def name_piano_key(pitch: int, key: Key) -> str:
    """A white key has its plain letter, such as F and never E#. `key` decides for a black key."""
    plain = spell_pitch(pitch)
    if not plain.alter:
        return plain.name
    spelled = spell_pitch(pitch, key)
    return spelled.name if abs(spelled.alter) == 1 else plain.name


def _get_fifths(step: str, alter: int) -> int:
    return _STEPS.index(step) - 1 + 7 * alter


def _wrap_fifths(fifths: int, lowest: int) -> int:
    """The enharmonic equivalent among the 12 positions from `lowest` up."""
    return lowest + (fifths - lowest) % 12


PITCH_CLASS_NAMES = tuple(spell_pitch(pitch_class).class_name for pitch_class in range(12))
