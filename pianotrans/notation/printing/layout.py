"""The size of the page and of the staff, and the heading of the first page."""

import re
from dataclasses import dataclass

from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.validation import check_range

PAGE_SIZES_MM = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}
DEFAULT_STAFF_SIZE_MM = 6.4
_STAFF_SIZE_RANGE_MM = 4, 14
_WIDTH_RANGE_MM = 50, 600
_INVALID_CHARACTERS = re.compile("[\x00-\x1f\ufffe\uffff]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def sanitize_title(title: str) -> str:
    """`title` as one line of XML 1.0. A byte that was not valid UTF-8 becomes U+FFFD."""
    return _SURROGATES.sub("\ufffd", _INVALID_CHARACTERS.sub(" ", title)).strip()


@dataclass(frozen=True)
class Layout:
    """`width_mm` reflows the score for a screen: a page of that width, with small margins."""

    title: str = ""
    composer: str = ""
    page_size: str = "a4"
    staff_size_mm: float = DEFAULT_STAFF_SIZE_MM
    width_mm: float | None = None

    def __post_init__(self) -> None:
        if str(self.page_size).lower() not in PAGE_SIZES_MM:
            raise PianotransError(f"page_size must be A4 or Letter, not {self.page_size!r}")
        check_range("staff_size (in mm)", self.staff_size_mm, *_STAFF_SIZE_RANGE_MM)
        if self.width_mm is not None:
            check_range("width_mm", self.width_mm, *_WIDTH_RANGE_MM)

    @property
    def size_mm(self) -> tuple[float, float]:
        width_mm, height_mm = PAGE_SIZES_MM[self.page_size.lower()]
        return self.width_mm or width_mm, height_mm
