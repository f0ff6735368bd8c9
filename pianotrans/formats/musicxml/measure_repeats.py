"""Bar-repeat signs: the notes that they stand for are copied into their measures."""

from copy import deepcopy

from lxml import etree

from pianotrans.formats.musicxml.document import Element


def update_measure_repeats(measure: Element, lengths: dict[int | None, int]) -> None:
    """Update `lengths`: how many measures each staff repeats. A staff of None is all staves."""
    for sign in measure.iterfind("attributes/measure-style/measure-repeat"):
        number = sign.getparent().get("number")
        staff = int(number) if number else None
        if sign.get("type") != "stop":
            lengths[staff] = max(int((sign.text or "").strip() or 1), 1)
        elif staff in lengths:
            del lengths[staff]
        else:
            lengths.clear()


def copy_staff(
    source: list[tuple[float, Element]], measure: Element, staff: int | None, divisions: float
) -> None:
    """Copy the (onset, `<note>`) pairs of `source` on `staff` to `measure`, in place of its rests.

    A staff on which `measure` has a pitched note is unchanged.
    """
    targets = measure.findall("note")
    written_staves = {_get_staff(note) for note in targets if note.find("pitch") is not None}
    staves = {_get_staff(note) for _, note in source} - written_staves
    if staff is not None:
        staves &= {staff}
    for rest in targets:
        if _get_staff(rest) in staves:
            measure.replace(rest, _make_move(float(rest.findtext("duration") or 0)))
    copies, position = [], 0.0
    for onset, note in source:
        if _get_staff(note) in staves:
            if note.find("chord") is None:
                if distance := round(onset * divisions - position):
                    copies.append(_make_move(distance))
                position += distance + float(note.findtext("duration") or 0)
            copies.append(deepcopy(note))
    timed = next(measure.iterchildren("note", "forward", "backup"), None)
    index = len(measure) if timed is None else measure.index(timed)
    measure[index:index] = [*copies, _make_move(-position)] if copies else []


def _get_staff(note: Element) -> int:
    return int(note.findtext("staff") or 1)


def _make_move(distance: float) -> Element:
    """Return a `<forward>` by `distance` divisions, or a `<backup>` if it is negative."""
    element = etree.Element("backup" if distance < 0 else "forward")
    etree.SubElement(element, "duration").text = f"{abs(distance):.10g}"
    return element
