"""Mistakes as text: a description and a short label for each, and their counts."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from pianotrans.alignment.note_alignment import NoteAlignment
from pianotrans.alignment.parts import name_selected_parts

MISTAKE_NOUNS = {
    "wrong": "wrong note",
    "missed": "missed note",
    "extra": "extra note",
    "rhythm": "rhythm mistake",
    "stop": "stop",
    "restart": "restart",
}
# The description, the description if it is uncertain, and the label.
_TEMPLATES = {
    "wrong": (
        "{performed} for {written}",
        "perhaps {performed} for {written}",
        "{performed} for {written}",
    ),
    "missed": ("{written} not played", "{written} perhaps too soft to hear", "no {written}"),
    "extra": ("extra {performed}", "perhaps an extra {performed}", "+{performed}"),
    "stop": ("stop of {duration_sec:.1f} s", "", "stop {duration_sec:.1f} s"),
    "restart": ("restart", "", "restart"),
}
_INTERVAL_NAMES = {1: "a semitone", 2: "a tone", 12: "an octave", 24: "two octaves"}


def describe_mistake(mistake: np.void) -> tuple[str, str]:
    """Return the description and the label of a mistake of any type but `rhythm`."""
    certain, uncertain, label = (
        template.format(
            written=mistake["score_note_name"],
            performed=mistake["performed_note_name"],
            duration_sec=mistake["duration_sec"],
        )
        for template in _TEMPLATES[mistake["mistake_type"]]
    )
    return certain if mistake["is_confident"] else uncertain, label


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def format_interval(semitones: int) -> str:
    """Return the size of an interval, such as `an octave` or `5 semitones`."""
    return _INTERVAL_NAMES.get(abs(semitones), f"{abs(semitones)} semitones")


def format_part_and_shift(alignment: NoteAlignment) -> str:
    """Return a suffix such as `; part: Piano; played a tone lower than written`, or ""."""
    part, semitones = name_selected_parts(alignment.score), alignment.transposition
    text = f"; part: {part}" if part else ""
    if semitones:
        direction = "higher" if semitones > 0 else "lower"
        text += f"; played {format_interval(semitones)} {direction} than written"
    return text


def count_mistakes(mistakes: NDArray[np.void]) -> dict[str, int]:
    """Return the number of confident mistakes of each type, and that of the `uncertain` ones."""
    counts = Counter(mistakes["mistake_type"][mistakes["is_confident"]].tolist())
    return {name: counts[name] for name in MISTAKE_NOUNS} | {
        "uncertain": len(mistakes) - counts.total()
    }


def format_mistake_counts(mistakes: NDArray[np.void]) -> str:
    counts = count_mistakes(mistakes)
    text = ", ".join(
        format_count(counts[x], noun) for x, noun in MISTAKE_NOUNS.items() if counts[x]
    )
    if counts["uncertain"]:
        return f"{text or 'No certain mistakes'}; {counts['uncertain']} uncertain, not counted"
    return text or "No mistakes"
