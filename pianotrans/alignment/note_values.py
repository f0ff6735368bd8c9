"""Written lengths and counts of beats, in words."""

import math

MIN_COUNTED_BEATS = 0.18  # Less is not rounded to a quarter of a beat.

_PLAIN_NAMES = {
    4: "whole",
    2: "half",
    1: "quarter",
    0.5: "eighth",
    0.25: "sixteenth",
    0.125: "32nd",
}
_VALUE_NAMES = {
    round(quarters * factor, 3): f"{prefix}{name} note"
    for quarters, name in _PLAIN_NAMES.items()
    for factor, prefix in ((1, ""), (1.5, "dotted "), (2 / 3, "triplet "))
}
_NUMBER_NAMES = "zero one two three four five six seven eight".split()
_FRACTION_NAMES = {
    1 / 4: "a quarter of",
    1 / 3: "a third of",
    1 / 2: "half",
    2 / 3: "two thirds of",
    3 / 4: "three quarters of",
}


def name_note_value(quarters: float) -> str | None:
    """Return a name such as `dotted half note`, or None if no single note has that length."""
    return _VALUE_NAMES.get(round(quarters, 3))


def pluralize_note_value(name: str) -> str:
    """Return the short plural of a name, such as `eighths`, `halves` or `whole notes`."""
    return f"{name}s" if "whole" in name else f"{name.removesuffix(' note')}s".replace("fs", "ves")


def format_beats(beats: float) -> str:
    """Round to a count that a teacher would say, such as `half a beat` or `two beats`."""
    if beats < 0.875:
        fraction = min(_FRACTION_NAMES, key=lambda x: abs(math.log(x / max(beats, 0.01))))
        return (
            f"{_FRACTION_NAMES[fraction]} a beat" if beats > MIN_COUNTED_BEATS else "almost no time"
        )
    whole, has_half = divmod(round(2 * beats), 2)
    number = _NUMBER_NAMES[whole] if whole < len(_NUMBER_NAMES) else str(whole)
    return f"{number}{' and a half' * has_half} beat{'s' * (whole + has_half > 1)}"
