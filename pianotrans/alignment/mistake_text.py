"""Mistakes as text: one description for each, and a summary with the worst bars first."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

_DESCRIPTIONS = {
    "wrong": "{performed} for {written}",
    "missed": "{written} not played",
    "extra": "extra {performed}",
    "stop": "stop",
    "restart": "restart",
}
_UNCERTAIN_DESCRIPTIONS = {
    "wrong": "perhaps {performed} for {written}",
    "missed": "{written} perhaps too soft to hear",
    "extra": "perhaps an extra {performed}",
}
_COUNT_NOUNS = {
    "wrong": "wrong note",
    "missed": "missed note",
    "extra": "extra note",
    "stop": "stop",
    "restart": "restart",
}
# For the ranking of bars. A restart is at a bar that need not have caused it.
_WEIGHTS = {"wrong": 1.0, "missed": 1.0, "extra": 0.5, "stop": 1.0, "restart": 0.1}
_MAX_BAR_COUNT, _MAX_ITEM_COUNT = 5, 4


def describe_mistake(mistake: np.void) -> str:
    """Return text such as `F4 for F#4`."""
    templates = _DESCRIPTIONS if mistake["is_confident"] else _UNCERTAIN_DESCRIPTIONS
    return templates[mistake["mistake_type"]].format(
        written=mistake["score_note_name"], performed=mistake["performed_note_name"]
    )


def format_mistake_counts(mistakes: NDArray[np.void]) -> str:
    """Return the number of confident mistakes of each type, and that of the others."""
    counts = Counter(mistakes["mistake_type"][mistakes["is_confident"]].tolist())
    parts = [
        f"{counts[name]} {noun}{'s' * (counts[name] > 1)}"
        for name, noun in _COUNT_NOUNS.items()
        if counts[name]
    ]
    text, uncertain_count = ", ".join(parts), np.count_nonzero(~mistakes["is_confident"])
    if uncertain_count:
        return f"{text or 'No certain mistakes'}; {uncertain_count} uncertain, not counted"
    return text or "No mistakes"


def summarize_mistakes(mistakes: NDArray[np.void]) -> str:
    """Return the counts, and a line for each of the bars with the most confident mistakes."""
    weights: dict[int, float] = defaultdict(float)
    items: dict[int, Counter] = defaultdict(Counter)
    for mistake in mistakes[mistakes["is_confident"]]:
        weights[mistake["bar"]] += _WEIGHTS[mistake["mistake_type"]]
        items[mistake["bar"]][round(mistake["beat"], 2), describe_mistake(mistake)] += 1
    bars = sorted(weights, key=lambda bar: (-weights[bar], bar))
    lines = [format_mistake_counts(mistakes)]
    for bar in bars[:_MAX_BAR_COUNT]:
        parts = [
            f"beat {beat:g}: {text}" + f" ({count} times)" * (count > 1)
            for (beat, text), count in sorted(items[bar].most_common(_MAX_ITEM_COUNT))
        ]
        if len(items[bar]) > _MAX_ITEM_COUNT:
            parts.append(f"and {len(items[bar]) - _MAX_ITEM_COUNT} more")
        lines.append(f"  bar {bar}, {'; '.join(parts)}")
    if (remaining_count := len(bars) - _MAX_BAR_COUNT) > 0:
        lines.append(f"  and {remaining_count} more bar{'s' * (remaining_count > 1)}")
    return "\n".join(lines)
