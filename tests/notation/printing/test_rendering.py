import io
import re
from xml.etree import ElementTree

import pypdf
import pytest

from pianotrans import PianotransWarning
from pianotrans.notation.printing import pdf, rendering
from tests.notation.scores import engrave_rows, make_line

SVG = "{http://www.w3.org/2000/svg}"
TREBLE_CLEF, BASS_CLEF = 'href="#E050', 'href="#E062'


@pytest.fixture(scope="module")
def measures():
    """120 bars with both hands in the treble clef."""
    return engrave_rows(make_line([[67, 84], [69, 83], [71, 81], [72, 79]] * 240, 0.5)).measures


def test_sections_draw_each_measure_once_and_keep_the_clefs(measures, monkeypatch):
    monkeypatch.setattr(rendering, "_SECTION_SYMBOL_COUNT", 800)
    pages = list(rendering.render_pages(measures, ""))
    counts = [page.count('class="measure"') for page in pages]
    assert sum(counts) == 120 and len(pages) > 2
    assert min(counts[:-1]) > 0.7 * max(counts)
    assert all(TREBLE_CLEF in page and BASS_CLEF not in page for page in pages)
    assert len(ElementTree.fromstring(rendering.join_pages(iter(pages)))) == len(pages)


def test_pdf_batches_join_into_a4_pages(measures, monkeypatch):
    monkeypatch.setattr(pdf, "_BATCH_PAGE_COUNT", 1)
    pages = list(rendering.render_pages(measures[:60], "Étude"))
    reader = pypdf.PdfReader(io.BytesIO(pdf.convert_pages_to_pdf(pages, "Étude")))
    assert len(reader.pages) == len(pages) > 1
    assert {(round(p.mediabox.width), round(p.mediabox.height)) for p in reader.pages} == {
        (595, 842)
    }
    assert reader.metadata.title == "Étude"
    assert re.search(r"Étude.*=\s100", reader.pages[0].extract_text(), re.DOTALL)


def test_metronome_note_needs_no_music_font(measures):
    assert "Leipzig" not in next(rendering.render_pages(measures[:2], ""))


def test_title_with_no_installed_font_gives_a_warning(measures):
    title = "\U000f0abc"  # A private-use character.
    with pytest.warns(PianotransWarning, match="no installed font"):
        pdf.convert_pages_to_pdf(rendering.render_pages(measures[:2], title), title)
