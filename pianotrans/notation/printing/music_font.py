"""Music symbols within text, such as the note of a tempo mark. Verovio sets them in a web font."""

import io
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from xml.etree import ElementTree

FONT_FAMILY = "Leipzig"
_FONT_ATTRIBUTE = f'font-family="{FONT_FAMILY}"'
_TEXT_PATTERN = re.compile(f"{_FONT_ATTRIBUTE}[^>]*>([^<]+)")
_METRONOME_PATTERN = re.compile(
    r'<text x="(\d+)" y="(\d+)"([^>]*>(?:<tspan[^>]*>)*?)'
    rf'<tspan {_FONT_ATTRIBUTE} font-size="(\d+)px">([\ueca0-\uecb7 \xa0]+)<'
)
_UNITS_PER_EM = 1000
_METRONOME_SCALE = 0.7  # Of the font's size, at which the note is as tall as a staff.


def _read_resource(*names: str) -> str:
    return files("verovio").joinpath("data", *names).read_text("utf-8")


@cache
def _load_advances() -> dict[str, float]:
    glyphs = ElementTree.fromstring(_read_resource(f"{FONT_FAMILY}.xml"))
    return {chr(int(x.attrib["c"], 16)): float(x.get("h-a-x", x.attrib["w"])) for x in glyphs}


@cache
def _load_outlines(character: str) -> list[str]:
    """SVG path data, with the y axis upwards."""
    return re.findall(r' d="([^"]*)"', _read_resource(FONT_FAMILY, f"{ord(character):04X}.xml"))


def resolve_music_text(page: str) -> str:
    """`page` with no need of an installed music font.

    The note that begins a metronome mark becomes a path. Any other symbol embeds the web font.
    """
    page = _METRONOME_PATTERN.sub(_outline_metronome_note, page)
    if _FONT_ATTRIBUTE not in page:
        return page
    style = f"<style>{_read_resource(f'{FONT_FAMILY}.css')}</style>"
    return page.replace("<defs", f"{style}<defs", 1)


def _outline_metronome_note(match: re.Match) -> str:
    x, y, scale, paths = int(match[1]), int(match[2]), int(match[4]) / _UNITS_PER_EM, list[str]()
    scale *= _METRONOME_SCALE
    for character in "".join(match[5].split()):
        transform = f"translate({x}, {y - 110 * scale:.0f}) scale({scale:.3f}, {-scale:.3f})"
        paths += (f'<path transform="{transform}" d="{d}"/>' for d in _load_outlines(character))
        x += round(scale * (_load_advances()[character] + 90))
    return f'{"".join(paths)}<text x="{x}" y="{y}"{match[3]}<tspan><'


def find_music_characters(page: str) -> set[str]:
    """The characters that `page` sets in the music font, and that the font has."""
    characters = set("".join(_TEXT_PATTERN.findall(page)))
    return characters & _load_advances().keys() if characters else characters


def build_font(characters: Iterable[str]) -> bytes:
    """An OpenType font with `characters`. Typst cannot read the web font's WOFF2."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.t2CharStringPen import T2CharStringPen
    from fontTools.svgLib.path import parse_path

    names = {character: f"uni{ord(character):04X}" for character in sorted(characters)}
    glyphs, metrics = {".notdef": T2CharStringPen(0, None).getCharString()}, {".notdef": (0, 0)}
    for character, name in names.items():
        metrics[name] = round(_load_advances()[character]), 0
        pen = T2CharStringPen(metrics[name][0], None)
        for outline in _load_outlines(character):
            parse_path(outline, pen)
        glyphs[name] = pen.getCharString()
    builder, buffer = FontBuilder(_UNITS_PER_EM, isTTF=False), io.BytesIO()
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(character): name for character, name in names.items()})
    builder.setupCFF(FONT_FAMILY, {}, glyphs, {})
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable(
        {"familyName": FONT_FAMILY, "styleName": "Regular", "psName": FONT_FAMILY}
    )
    builder.setupOS2(fsType=0)
    builder.setupPost()
    builder.updateHead(created=0, modified=0)
    builder.save(buffer)
    return buffer.getvalue()
