"""Assembly of the files in `page/` into HTML: the report's one document, or a page of the app."""

import html
import json
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from string import Template, punctuation
from typing import NamedTuple
from urllib.parse import quote

PAGE_DIRECTORY = Path(__file__).with_name("page")
_URL_SAFE_CHARACTERS = " " + "".join(sorted(set(punctuation) - set("%#?")))


class PageContent(NamedTuple):
    """Everything that differs between reports.

    Attributes:
        data: JSON-serializable values, whose schema is `PageData` in `page/data.js`.
        attachments: Binary content, by the names that `page/host/content.js` lists.
    """

    title: str
    summary: str
    data: dict
    attachments: dict[str, bytes]


def render_page(content: PageContent) -> bytes:
    attachments = (
        f'<script type="application/octet-stream" id="{name}-attachment">'
        f"{b64encode(attachment).decode()}</script>"
        for name, attachment in content.attachments.items()
    )
    values = {
        "title": html.escape(content.title),
        "summary": html.escape(content.summary),
        "style": _read_asset("page.css") + _read_asset("offline/report.css"),
        "tips": _read_asset("offline/tips.html"),
        "note_actions": "",
        "import_map": _encode_script_json(_build_import_map()),
        "data": _encode_script_json(content.data),
        "attachments": "\n".join(attachments),
    }
    return fill_template(_read_asset("offline/report.html"), values).encode()


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """Replace each `$name` with one of `values`, or with the shared `page/parts/name.html`."""
    parts = {
        path.stem: Template(path.read_text("utf-8")).safe_substitute(values)
        for path in (PAGE_DIRECTORY / "parts").glob("*.html")
    }
    return Template(template).substitute(parts, **values)


def _build_import_map() -> dict:
    """Map each specifier `page/PATH` to a data URL, so that the modules need no bundler."""
    names = sorted(x.relative_to(PAGE_DIRECTORY).as_posix() for x in PAGE_DIRECTORY.rglob("*.js"))
    return {"imports": {f"page/{name}": _make_module_url(name) for name in names}}


def _make_module_url(name: str) -> str:
    source = f"{_read_asset(name)}//# sourceURL=page/{name}"
    return f"data:text/javascript,{quote(source, _URL_SAFE_CHARACTERS)}"


def _encode_script_json(value: object) -> str:
    """Encode JSON that cannot close the script element that contains it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _read_asset(name: str) -> str:
    return (PAGE_DIRECTORY / name).read_text("utf-8")
