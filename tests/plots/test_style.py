import warnings
from dataclasses import replace

import matplotlib
import pytest

import pianotrans
from pianotrans.plots import save_figure
from pianotrans.plots.batch import draw_scores_by_piano
from tests.global_state import record_global_state_changes
from tests.synthesis import SAMPLES


@pytest.mark.parametrize("path", ["plot.png", "plot.svg", "plot.pdf"])
def test_plot_does_not_change_global_state_or_warn_about_glyphs(path):
    performance = replace(pianotrans.load(SAMPLES / "mozart.mid"), title="Dvořák 月光 \U00013000")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        performance.plot(path)  # Imports may add warning filters.
    with record_global_state_changes() as changes:
        performance.plot(path)
    assert changes == []


def test_plot_of_factors_does_not_change_global_state(mozart):
    mozart.plot()
    with record_global_state_changes() as changes:
        mozart.plot("plot.png")
    assert changes == []


def test_style_is_set_on_artists():
    with matplotlib.rc_context({"font.size": 30}):
        (axes,) = pianotrans.load(SAMPLES / "mozart.mid").plot("plot.png").axes
    labels = [axes.xaxis.label, *axes.get_xticklabels(), *axes.get_yticklabels()]
    assert {label.get_fontsize() for label in labels} == {9}


def test_batch_plot_keeps_names_literal_and_omits_metrics_without_values():
    row = {"piano": r"$\nosuchcommand$", "category": "MUS", "files": 1, "pedal_f1": None}
    for suffix in ("", "_aligned"):
        row |= {f"onset_f1{suffix}{bound}": 0.9 for bound in ("", "_low", "_high")}
    figure = save_figure(lambda: draw_scores_by_piano([row]), "plot.png")
    assert [axes.get_title("left") for axes in figure.axes] == ["Onset"]
