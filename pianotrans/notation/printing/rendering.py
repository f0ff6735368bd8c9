"""Pages as SVG, engraved by Verovio."""

import contextlib
import re
import threading
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from unicodedata import east_asian_width

import verovio

from pianotrans.notation.printing.layout import Layout, sanitize_title
from pianotrans.notation.printing.music_font import resolve_music_text
from pianotrans.runtime.errors import PianotransError

_OPTIONS = {
    "spacingStaff": 10,
    "spacingSystem": 8,
    "spacingLinear": 0.27,
    "justifyVertically": True,
    "justificationBraceGroup": 0.2,
    "justificationStaff": 0.2,
    "justificationMaxVertical": 0.12,
    "minLastJustification": 0.5,
    "breaksNoWidow": True,
    "breaksSmartSb": 0,
    "lyricSize": 3.6,
    "header": "none",
    "footer": "none",
    "mmOutput": True,
    "smuflTextFont": "none",
    "svgFormatRaw": True,
    "xmlIdChecksum": True,
}
# Top, right, bottom and left, in mm. The top margin holds the title or the page number.
_PRINT_MARGINS, _SCREEN_MARGINS, _SYSTEM_MARGINS = (21, 12, 11, 15), (21, 2, 11, 5), (1, 1, 1, 4)
_COMPOSER_HEIGHT_MM = 6
_MAX_UNIT = 12  # Verovio's limit on half of the staff space, in tenths of a millimetre.
_TITLE_SIZE_MM, _COMPOSER_SIZE_MM, _MAX_TITLE_LENGTH = 6.5, 3.8, 120
_PAGE_ANCHOR = '<g class="page-margin"'
_SIZE_PATTERN = re.compile(r'width="([\d.]+)mm" height="([\d.]+)mm"')
_DIRECTORY_LOCK = threading.Lock()


def render_musicxml(musicxml: str, title: str, *, width_mm: float | None = None) -> Iterator[str]:
    """The A4 pages of any MusicXML text. Each note's group has its MusicXML id."""
    document = Document(musicxml, Layout(title, width_mm=width_mm))
    return (document.render_page(index, index + 1) for index in range(document.page_count))


class Document:
    """MusicXML text that Verovio has laid out in pages, or in cropped systems."""

    def __init__(
        self, musicxml: str, layout: Layout, *, is_by_system: bool = False, has_breaks: bool = False
    ) -> None:
        """With `has_breaks`, a system also starts where `musicxml` says so."""
        self._layout, self._is_by_system = layout, is_by_system
        unit = min(10 * layout.staff_size_mm / 8, _MAX_UNIT)
        self._zoom = 10 * layout.staff_size_mm / 8 / unit  # A larger staff is a smaller page.
        margins = _SCREEN_MARGINS if layout.width_mm else _PRINT_MARGINS
        top, right, bottom, left = _SYSTEM_MARGINS if is_by_system else margins
        top += _COMPOSER_HEIGHT_MM * bool(layout.composer and not is_by_system)
        lengths_mm = dict(zip(("pageWidth", "pageHeight"), layout.size_mm, strict=True))
        lengths_mm |= {"pageMarginTop": top, "pageMarginRight": right}
        lengths_mm |= {"pageMarginBottom": bottom, "pageMarginLeft": left}
        options = _OPTIONS | {name: round(10 * x / self._zoom) for name, x in lengths_mm.items()}
        options |= {"unit": unit, "breaks": "smart" if has_breaks else "auto"}
        if is_by_system:
            options |= {"systemMaxPerPage": 1, "adjustPageHeight": True, "justifyVertically": False}
        self._toolkit = _create_toolkit()
        self._toolkit.setOptions(options)
        if not self._toolkit.loadData(musicxml):
            name = sanitize_title(layout.title) or "the score"
            raise PianotransError(f"{name}: Verovio cannot engrave this MusicXML")
        self.page_count: int = max(self._toolkit.getPageCount(), 1)

    def render_page(self, index: int, number: int) -> str:
        """An SVG document, with the title if `number` is 1, and else with that number."""
        page = resolve_music_text(self._toolkit.renderToSVG(index + 1))
        width_mm, height_mm = self._layout.size_mm
        if self._is_by_system:
            height_mm = self._zoom * float(_SIZE_PATTERN.findall(page)[0][1])
        page = _SIZE_PATTERN.sub(f'width="{width_mm:g}mm" height="{height_mm:g}mm"', page, 1)
        heading = "" if self._is_by_system else _format_heading(self._layout, number)
        paper = '<rect width="100%" height="100%" fill="white"/>'
        heading = f'{paper}<g transform="scale({1 / self._zoom:g})">{heading}</g>'
        return page.replace(_PAGE_ANCHOR, heading + _PAGE_ANCHOR, 1)


def _create_toolkit() -> verovio.toolkit:
    """The resource path is set for each toolkit, because its default is set for one thread only."""
    verovio.enableLog(verovio.LOG_OFF)
    toolkit, directory = verovio.toolkit(False), str(files(verovio) / "data")
    if directory.isascii():
        is_loaded = toolkit.setResourcePath(directory)  # type: ignore[func-returns-value]
    else:  # On Windows, Verovio opens paths in the legacy code page.
        with _DIRECTORY_LOCK, contextlib.chdir(directory):
            is_loaded = toolkit.setResourcePath(".")  # type: ignore[func-returns-value]
    if not is_loaded:
        raise PianotransError(f"{directory}: Verovio cannot load its fonts; reinstall verovio")
    return toolkit


def join_pages(pages: Iterator[str]) -> bytes:
    """One SVG document with the pages under one another."""
    parts, top = [], 0.0
    for page in pages:
        width, height = _SIZE_PATTERN.findall(page)[0]
        position = f'y="{top:g}" width="{width}" height="{height}"'
        parts.append(_SIZE_PATTERN.sub(position, page, 1).encode())
        top += float(height)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{top:g}mm" '
        f'viewBox="0 0 {width} {top:g}">'
    )
    return b"\n".join([opening.encode(), *parts, b"</svg>\n"])


def _format_heading(layout: Layout, number: int) -> str:
    width_mm = layout.size_mm[0]
    if number > 1:
        return _format_text(str(number), width_mm / 2, 17, "middle", 3.5, width_mm)
    text_width_mm = width_mm - (6 if layout.width_mm else 30)
    heading = _format_text(layout.title, width_mm / 2, 17, "middle", _TITLE_SIZE_MM, text_width_mm)
    if layout.composer:
        right_mm = width_mm - (_SCREEN_MARGINS if layout.width_mm else _PRINT_MARGINS)[1]
        heading += _format_text(
            layout.composer, right_mm, 24, "end", _COMPOSER_SIZE_MM, text_width_mm
        )
    return heading


def _format_text(
    text: str, x_mm: float, y_mm: float, anchor: str, size_mm: float, max_width_mm: float
) -> str:
    """A long text gets a smaller font, and a very long one is cut. The unit is 0.01 mm."""
    text = sanitize_title(text)
    if len(text) > _MAX_TITLE_LENGTH:
        text = f"{text[:_MAX_TITLE_LENGTH]}…"
    widths = (1 if east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.48 for c in text)
    size_mm = min(size_mm, max_width_mm / max(sum(widths), 1))
    position = f'x="{100 * x_mm:.0f}" y="{100 * y_mm:.0f}" text-anchor="{anchor}"'
    return f'<text {position} font-size="{100 * size_mm:.0f}">{escape(text)}</text>'
