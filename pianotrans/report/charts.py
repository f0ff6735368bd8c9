"""The analysis charts as data, in the form of `ChartData` in `page/data.js`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pianotrans.api.performance import Performance
from pianotrans.music.spelling import Key, name_piano_key
from pianotrans.report.annotations import typeset_accidentals

_WINDOW_COUNT, _MIN_WINDOW_SEC = 120, 2.0
_PEDAL_CHART = {"title": "Pedal down", "unit": "% of the time", "kind": "bars"}
_VELOCITY_CHART = {"title": "Dynamics", "unit": "mean velocity"}
# Each entry maps a column of a table to its scale factor, and to the other fields of its chart.
_BAR_CHARTS = {
    "velocity": (1, _VELOCITY_CHART),
    "articulation": (100, {"title": "Articulation", "unit": "% of the written length held"}),
    "asynchrony_sec": (1000, {"title": "Spread of chords", "unit": "ms"}),
    "pedal_share": (100, _PEDAL_CHART),
}
_WINDOW_CHARTS = {
    "velocity": (1, _VELOCITY_CHART),
    "notes_per_sec": (1, {"title": "Density", "unit": "notes a second", "kind": "bars"}),
    "pedal_share": (100, _PEDAL_CHART),
}


def make_bar_charts(bars: NDArray[np.void], is_from_score: bool) -> list[dict]:
    """Return the tempo by bar, and with a score also the other columns of `Alignment.bars`."""
    unit = "quarter notes a minute" if is_from_score else "beats a minute"
    columns = {"tempo_bpm": (1, {"title": "Tempo", "unit": unit})}
    return [
        _make_chart("bar", np.arange(len(bars)), factor * bars[name], **fields)
        for name, (factor, fields) in (columns | _BAR_CHARTS if is_from_score else columns).items()
    ]


def make_note_charts(performance: Performance, key: Key) -> list[dict]:
    """Return the charts that need only the notes. `key` spells the pitch classes."""
    if not len(performance.notes):
        return []
    duration_sec = performance.end_sec - performance.start_sec
    windows = performance.over_time(max(_MIN_WINDOW_SEC, round(duration_sec / _WINDOW_COUNT)))
    charts = [
        _make_chart("time", windows["start_sec"], factor * windows[name], **fields)
        for name, (factor, fields) in _WINDOW_CHARTS.items()
    ]
    keys = list(dict.fromkeys(filter(None, windows["key"].tolist())))
    key_indices = [keys.index(name) if name else np.nan for name in windows["key"].tolist()]
    key_names = list(map(typeset_accidentals, keys))
    class_names = [typeset_accidentals(name_piano_key(60 + x, key)[:-1]) for x in range(12)]
    shares = 100 * np.array(list(performance.pitch_classes().values()))
    class_fields = {"title": "Pitch classes", "unit": "% of the sounding time", "kind": "bars"}
    return [
        *charts,
        _make_chart(
            "time", windows["start_sec"], key_indices, title="Key", kind="dots", yLabels=key_names
        ),
        _make_chart("class", range(12), shares, xLabels=class_names, **class_fields),
    ]


def make_string_charts(strings: NDArray[np.void], tuning_hz: float) -> list[dict]:
    """Return the tuning and the inharmonicity by key, from `Performance.strings`."""
    unit = f"cents from equal temperament at A4 = {tuning_hz:.1f} Hz"
    tuning = _make_chart("pitch", strings["pitch"], strings["cents"], title="Tuning", unit=unit)
    inharmonicity = _make_chart(
        "pitch", strings["pitch"], strings["inharmonicity"], title="Inharmonicity", isLog=True
    )
    return [tuning | {"kind": "dots"}, inharmonicity | {"kind": "dots", "unit": "B"}]


def _make_chart(axis: str, x: ArrayLike, y: ArrayLike, **fields: object) -> dict:
    values = [float(f"{value:.3g}") if np.isfinite(value) else None for value in np.asarray(y)]
    chart = {"axis": axis, "x": np.asarray(x).tolist(), "y": values, "kind": "line", "unit": ""}
    return chart | fields
