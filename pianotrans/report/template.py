"""Assembly of the files in `page/` and a report's content into one HTML document."""

import html
import json
from base64 import b64encode
from pathlib import Path
from string import Template, punctuation
from typing import NamedTuple
from urllib.parse import quote

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_URL_SAFE_CHARACTERS = " " + "".join(sorted(set(punctuation) - set("%#?")))


class PageContent(NamedTuple):
    """Everything that differs between reports.

    Attributes:
        data: JSON-serializable values, whose schema is `PageData` in `page/data.js`.
        activations, audio: Binary attachments, which are empty without a recording.
    """

    title: str
    summary: str
    data: dict
    activations: bytes = b""
    audio: bytes = b""


def render_page(content: PageContent) -> bytes:
    page = Template(_read_asset("page.html")).substitute(
        title=html.escape(content.title),
        summary=html.escape(content.summary),
        style=_read_asset("page.css"),
        import_map=_encode_script_json(_build_import_map()),
        data=_encode_script_json(content.data),
        activations=b64encode(content.activations).decode(),
        audio=b64encode(content.audio).decode(),
    )
    return page.encode()


def _build_import_map() -> dict:
    """Map each specifier `page/PATH` to a data URL, so that the modules need no bundler."""
    names = sorted(x.relative_to(_PAGE_DIRECTORY).as_posix() for x in _PAGE_DIRECTORY.rglob("*.js"))
    return {"imports": {f"page/{name}": _make_module_url(name) for name in names}}


def _make_module_url(name: str) -> str:
    source = f"{_read_asset(name)}//# sourceURL=page/{name}"
    return f"data:text/javascript,{quote(source, _URL_SAFE_CHARACTERS)}"


def _encode_script_json(value: object) -> str:
    """Encode JSON that cannot close the script element that contains it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _read_asset(name: str) -> str:
    return (_PAGE_DIRECTORY / name).read_text("utf-8")
