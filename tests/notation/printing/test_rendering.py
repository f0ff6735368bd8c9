import io
import re
from importlib.resources import files
from xml.etree import ElementTree

import pypdf
import pytest

from pianotrans import PianotransError, PianotransWarning
from pianotrans.notation.printing import pagination, pdf, rendering
from pianotrans.notation.printing.layout import Layout
from pianotrans.notation.printing.musicxml import encode_musicxml
from tests.notation.scores import engrave_rows, make_line

SVG = "{http://www.w3.org/2000/svg}"
TREBLE_CLEF, BASS_CLEF = 'href="#E050', 'href="#E062'


@pytest.fixture(scope="module")
def measures():
    """120 bars with both hands in the treble clef."""
    return engrave_rows(make_line([[67, 84], [69, 83], [71, 81], [72, 79]] * 240, 0.5)).measures


def test_sections_draw_each_measure_once_and_keep_the_clefs(measures, monkeypatch):
    monkeypatch.setattr(pagination, "_SECTION_SYMBOL_COUNT", 800)
    pages = list(pagination.render_pages(measures, Layout()))
    counts = [page.count('class="measure"') for page in pages]
    assert sum(counts) == 120 and len(pages) > 2
    assert min(counts[:-1]) > 0.7 * max(counts)
    assert all(TREBLE_CLEF in page and BASS_CLEF not in page for page in pages)
    assert len(ElementTree.fromstring(rendering.join_pages(iter(pages)))) == len(pages)


def test_pdf_batches_join_into_a4_pages(measures, monkeypatch):
    monkeypatch.setattr(pdf, "_BATCH_PAGE_COUNT", 1)
    pages = list(pagination.render_pages(measures[:60], Layout("Étude")))
    reader = pypdf.PdfReader(io.BytesIO(pdf.convert_pages_to_pdf(pages, "Étude")))
    assert len(reader.pages) == len(pages) > 1
    assert {(round(p.mediabox.width), round(p.mediabox.height)) for p in reader.pages} == {
        (595, 842)
    }
    assert reader.metadata.title == "Étude"
    assert re.search(r"Étude.*=\s100", reader.pages[0].extract_text(), re.DOTALL)


def test_metronome_note_needs_no_music_font(measures):
    assert "Leipzig" not in next(pagination.render_pages(measures[:2], Layout()))


def test_title_with_no_installed_font_gives_a_warning(measures):
    title = "\U000f0abc"  # A private-use character.
    with pytest.warns(PianotransWarning, match="no installed font"):
        pdf.convert_pages_to_pdf(pagination.render_pages(measures[:2], Layout(title)), title)


def test_single_pages_match_the_pages_of_the_whole_score(measures):
    layout, start = Layout(staff_size_mm=8), 0
    for number, expected in enumerate(pagination.render_pages(measures[:50], layout), 1):
        page = pagination.render_page(measures[:50], start, layout, number)
        assert pagination.count_measures(page) == pagination.count_measures(expected)
        start += pagination.count_measures(page)
    assert number > 1
    system = pagination.render_page(measures, 0, Layout("Title", width_mm=110), 1, is_system=True)
    assert system.count('class="system"') == 1 and "Title" not in system


def test_last_system_has_more_than_one_measure(measures):
    for count in range(4, 10):
        (page,) = pagination.render_pages(measures[:count], Layout())
        assert pagination.count_measures(page.split('class="system"')[-1]) > 1


def test_symbols_and_other_scripts_within_text_print_or_are_named(measures):
    musicxml = encode_musicxml(measures[:2]).decode()
    words = "<direction-type><words>Allegro \U000f0abc </words></direction-type>"
    musicxml = musicxml.replace("<direction-type>", f"{words}<direction-type>", 1)
    with pytest.warns(PianotransWarning, match=r"has . \(U\+F0ABC\), so"):
        content = pdf.convert_pages_to_pdf(rendering.render_musicxml(musicxml, ""))
    assert b"Leipzig" in content
    assert "\ueca5" in pypdf.PdfReader(io.BytesIO(content)).pages[0].extract_text()


def test_resources_load_from_a_path_that_is_not_ascii(measures, monkeypatch, tmp_path):
    package = tmp_path / "Dvořák"
    monkeypatch.setattr(rendering, "files", lambda _: package)
    (package / "data").mkdir(parents=True)
    with pytest.raises(PianotransError, match="cannot load its fonts"):
        next(pagination.render_pages(measures[:2], Layout()))
    (package / "data").rmdir()
    (package / "data").symlink_to(files("verovio") / "data")
    assert TREBLE_CLEF in next(pagination.render_pages(measures[:2], Layout()))
