"""The fields and units that the header row of a note table names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pianotrans.runtime.errors import PianotransError

# In lower case with only their letters, in order of preference.
_ALIASES = {
    "onset_sec": ("onset", "onsettime", "start", "starttime"),
    "offset_sec": ("offset", "offsettime", "end", "endtime"),
    "duration_sec": ("duration",),
    "sounding_sec": ("sounding",),
    "pitch": ("pitch", "midipitch", "midinote", "notenumber", "note"),
    "velocity": ("velocity",),
    "confidence": ("confidence",),
}
_END_FIELDS = {"offset_sec", "duration_sec", "sounding_sec"}
_UNITS_PER_SECOND = {
    **dict.fromkeys("s sec secs second seconds".split(), 1.0),
    **dict.fromkeys("ms msec msecs millis millisec millisecond milliseconds".split(), 1e3),
}
_REFUSED_UNITS = (
    "us µs μs usec microsecond min minute hz khz cent "
    "beat quarter bar measure tick div frame sample"
)
_UNITS = {*_UNITS_PER_SECOND, *(x + plural for x in _REFUSED_UNITS.split() for plural in ("", "s"))}
_NAME_PATTERN = re.compile(
    f"({'|'.join(alias for aliases in _ALIASES.values() for alias in aliases)})"
    f"(?:(?:in)?({'|'.join(sorted(_UNITS))})|midi)?"
)
BRACKETS_PATTERN = r"[(\[][^()\[\]]*[)\]]"


class Column(NamedTuple):
    field: str
    position: int
    label: str  # The header cell.
    unit: str  # "" if the label states none.
    alias_rank: int

    @property
    def is_time(self) -> bool:
        return self.field.endswith("_sec")

    @property
    def has_supported_unit(self) -> bool:
        if self.is_time:
            return not self.unit or self.unit in _UNITS_PER_SECOND
        return self.unit not in _UNITS

    @property
    def divisor(self) -> float:
        """The number that converts this column's values to the field's unit."""
        return _UNITS_PER_SECOND.get(self.unit, 1.0)


def parse_header(cells: list[str], name: str) -> list[Column] | None:
    """Return the best column for each field, or None if `cells` lack a required field."""
    columns = [x for index, cell in enumerate(cells) if (x := _parse_label(cell, index))]
    if not _has_required_fields(columns):
        return None
    supported = [column for column in columns if column.has_supported_unit]
    if not _has_required_fields(supported):
        fields = {column.field for column in supported}
        column = next(x for x in columns if x.field not in fields)
        expected = "seconds or milliseconds" if column.is_time else "MIDI numbers"
        raise PianotransError(
            f"{name}: column {column.label!r} is in {column.unit}; expected {expected}"
        )
    selected: dict[str, Column] = {}
    for column in sorted(supported, key=_get_priority):
        best = selected.setdefault(column.field, column)
        if best is not column and _get_priority(best) == _get_priority(column):
            raise PianotransError(
                f"{name}: columns {best.label!r} and {column.label!r} both give {column.field}"
            )
    scaled = next((x for x in selected.values() if x.divisor != 1), None)
    unitless = next((x for x in selected.values() if x.is_time and not x.unit), None)
    if scaled and unitless:
        raise PianotransError(
            f"{name}: column {scaled.label!r} is in {scaled.unit}, but {unitless.label!r} "
            "states no unit; add one"
        )
    return list(selected.values())


def _parse_label(label: str, position: int) -> Column | None:
    """Parse a label such as `OnsetTime`, `onset_ms` or `Onset (in beats)`."""
    text = label.lower()
    match = _NAME_PATTERN.fullmatch(re.sub(rf"{BRACKETS_PATTERN}|[\W_]", "", text))
    if not match:
        return None
    unit = match[2] or ""
    if brackets := re.search(BRACKETS_PATTERN, text):
        content = brackets[0][1:-1].strip()
        units = [word for word in re.findall(r"[^\W\d_]+", content) if word in _UNITS]
        is_plain_unit = len(units) == 1 and not re.search(r"\d", content)  # Unlike "1/100 s".
        unit = units[0] if is_plain_unit else unit or content
    field = next(field for field, aliases in _ALIASES.items() if match[1] in aliases)
    return Column(field, position, label, unit, _ALIASES[field].index(match[1]))


def _get_priority(column: Column) -> tuple[int, bool, float]:
    return column.alias_rank, not column.unit, column.divisor


def _has_required_fields(columns: Iterable[Column]) -> bool:
    fields = {column.field for column in columns}
    return {"onset_sec", "pitch"} <= fields and bool(fields & _END_FIELDS)
