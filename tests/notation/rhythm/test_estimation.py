import numpy as np
import pytest
from hypothesis import given, strategies as st

from pianotrans import PianotransError
from pianotrans.formats.midi import load_midi, read_midi
from pianotrans.music.notes import make_notes, make_pedal
from pianotrans.music.tempo_map import MetricGrid, TempoMap
from pianotrans.notation.meter import TimeSignature
from pianotrans.notation.rhythm.estimation import NoteRole, estimate_rhythm
from pianotrans.notation.rhythm.ornaments import assign_roles
from tests.synthesis import SAMPLES

CHORDS = [
    (48, 52, 55),
    (41, 53, 57),
    (43, 50, 59),
    (48, 52, 55),
    (45, 52, 57),
    (38, 53, 57),
    (43, 53, 59),
    (36, 52, 55),
]


def make_score(melody_ticks, accompaniment_ticks, bar_ticks, bar_count=16, start_tick=0):
    """Return rows of (tick, duration in ticks, pitch): a bass note, chords and a melody."""
    rows = []
    for bar in range(bar_count):
        start, (bass, *chord) = start_tick + bar * bar_ticks, CHORDS[bar % len(CHORDS)]
        rows.append((start, accompaniment_ticks[0], bass))
        rows += [(start + t, 20, pitch) for t in accompaniment_ticks for pitch in chord]
        tones = [chord[0] + 24, chord[1] + 12, bass % 12 + 72]
        durations = np.diff(melody_ticks, append=bar_ticks)
        rows += [(start + t, durations[i], tones[i % 3]) for i, t in enumerate(melody_ticks)]
    end = start_tick + bar_count * bar_ticks
    return rows + [(end, bar_ticks, pitch) for pitch in (36, 52, 55, 72)]


def play_score(rows, quarter_sec=0.55, start_sec=3.0):
    """Return notes with 10% rubato and 8 ms of jitter, and the true tick of each."""
    tick, duration, pitch = np.array(rows).T
    quarters = tick / 48
    onset_sec = start_sec + quarter_sec * (quarters + 0.3 * np.sin(quarters / 3))
    onset_sec += np.random.default_rng(0).normal(0, 0.008, len(rows))
    notes = make_notes(onset_sec, onset_sec + 0.9 * quarter_sec * duration / 48, pitch)
    return notes, tick[np.lexsort((pitch, onset_sec))]


WALTZ = make_score([0, 72, 96], [48, 96], 144)
MARCH = make_score([0, 48, 84, 96, 144, 168], [48, 96, 144], 192)


def test_waltz_is_written_in_three_four_with_beats_from_first_note_to_last_chord():
    notes, expected = play_score(WALTZ)
    rhythm = estimate_rhythm(notes, make_pedal())
    assert set(rhythm.bars[["numerator", "denominator"]].tolist()) == {(3, 4)}
    assert rhythm.onset_tick.tolist() == expected.tolist()
    assert rhythm.beats["beat"].tolist() == [1, 2, 3] * 16 + [1]
    assert rhythm.beats["time_sec"][[0, -1]] == pytest.approx(notes["onset_sec"][[0, -1]], abs=0.03)
    assert rhythm.tempo_bpm == pytest.approx(60 / 0.55, rel=0.05)


def test_upbeat_is_found_and_numbered_zero():
    notes, expected = play_score([(0, 48, 67), *make_score([0, 72, 96], [48, 96], 144, 16, 48)])
    rhythm = estimate_rhythm(notes, make_pedal())
    assert rhythm.bars[:2].tolist() == [(0, 0, 48, 3, 4), (1, 48, 144, 3, 4)]
    assert rhythm.beats[["bar", "beat"]][:2].tolist() == [(0, 3), (1, 1)]
    assert rhythm.onset_tick.tolist() == expected.tolist()


def test_triplets_and_dotted_rhythms_are_distinguished():
    notes, expected = play_score(make_score([0, 48, 64, 80, 96, 132, 144], [48, 96, 144], 192))
    rhythm = estimate_rhythm(notes, make_pedal(), time_signature=TimeSignature(4, 4))
    assert rhythm.onset_tick.tolist() == expected.tolist()


def test_jig_is_written_in_compound_time():
    notes, expected = play_score(make_score([0, 48, 72, 96, 120], [72], 144), quarter_sec=0.4)
    rhythm = estimate_rhythm(notes, make_pedal())
    assert rhythm.time_signature == TimeSignature(6, 8)
    assert rhythm.onset_tick.tolist() == expected.tolist()


def test_lasting_change_of_meter_is_written():
    second = make_score([0, 48, 84, 96, 144, 168], [48, 96, 144], 192, 32, 48 * 144)
    notes, expected = play_score(make_score([0, 72, 96], [48, 96], 144, 48)[:-4] + second)
    rhythm = estimate_rhythm(notes, make_pedal())
    numerators = rhythm.bars["numerator"].tolist()
    assert numerators == sorted(numerators) and set(numerators) == {3, 4}
    # The change is placed to within the 15 s on each side that the periodicity window covers.
    is_far = abs(notes["onset_sec"] - notes["onset_sec"][expected == 48 * 144][0])[1:] > 15
    assert (np.diff(rhythm.onset_tick) == np.diff(expected))[is_far].all()
    assert abs(numerators.count(3) - 48) * 3 * 0.55 < 15


@pytest.mark.parametrize(("tempo_bpm", "scale"), [(100, 1), (55, 0.5)])
def test_tempo_hint_selects_beat_level(tempo_bpm, scale):
    notes, expected = play_score(MARCH)
    rhythm = estimate_rhythm(notes, make_pedal(), tempo_bpm=tempo_bpm)
    assert np.diff(rhythm.onset_tick).tolist() == (scale * np.diff(expected)).tolist()


def test_time_signature_hint_sets_note_values():
    notes, expected = play_score(WALTZ)
    rhythm = estimate_rhythm(notes, make_pedal(), time_signature=TimeSignature(3, 8))
    assert rhythm.time_signature == TimeSignature(3, 8)
    assert (2 * rhythm.onset_tick).tolist() == expected.tolist()


def test_five_four_hint_finds_downbeats():
    notes, expected = play_score(make_score([0, 96, 120, 144], [48, 96, 144, 192], 240))
    rhythm = estimate_rhythm(notes, make_pedal(), time_signature=TimeSignature(5, 4))
    assert rhythm.onset_tick.tolist() == expected.tolist()
    assert set(rhythm.bars["tick_count"]) == {240}


@pytest.mark.parametrize("upbeat_beats", [1, 2])
def test_upbeat_hint_overrides_accents(upbeat_beats):
    notes, _ = play_score(WALTZ)
    rhythm = estimate_rhythm(
        notes, make_pedal(), time_signature=TimeSignature(3, 4), upbeat_beats=upbeat_beats
    )
    assert rhythm.bars["tick_count"].tolist() == [48 * upbeat_beats] + [144] * 16


def test_min_note_value_hint_removes_shorter_values():
    notes, _ = play_score(MARCH)
    assert (estimate_rhythm(notes, make_pedal(), tempo_bpm=110).onset_tick % 24).any()
    assert not (
        estimate_rhythm(notes, make_pedal(), tempo_bpm=110, min_note_value=8).onset_tick % 24
    ).any()


@pytest.mark.parametrize(
    "hints",
    [
        {"tempo_bpm": 0},
        {"tempo_bpm": np.nan},
        {"upbeat_beats": -1},
        {"upbeat_beats": 4},
        {"min_note_value": 12},
    ],
)
def test_invalid_hint_raises(hints):
    with pytest.raises(PianotransError, match=r"tempo|upbeat_beats|min_note_value"):
        estimate_rhythm(play_score(WALTZ)[0], make_pedal(), **hints)


def test_no_notes_raises():
    with pytest.raises(PianotransError, match="no notes"):
        estimate_rhythm(make_notes(), make_pedal())


def test_single_note_is_a_downbeat():
    rhythm = estimate_rhythm(make_notes([7.0], [8.0], [60]), make_pedal())
    assert rhythm.bars.tolist() == [(1, 0, 192, 4, 4)]
    assert rhythm.beats.tolist() == [(1, 1, 7.0, 0)]


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_real_waltz_has_upbeat_and_regular_bars(number):
    path = SAMPLES / "five-pianists" / f"pianist-{number}.mid"
    sequence = load_midi(path)
    rhythm = estimate_rhythm(sequence.notes, sequence.pedal, grid=read_midi(path).grid)
    assert not rhythm.is_from_grid
    assert rhythm.bars["tick_count"].tolist() == [48] + [144] * 32


def test_rolled_chord_is_one_chord():
    notes, expected = play_score(WALTZ)
    rolled = len(notes) - 4 + np.argsort(notes["pitch"][-4:])
    notes["onset_sec"][rolled] = notes["onset_sec"][-1] + [-0.1, -0.05, 0, 0.05]
    rhythm = estimate_rhythm(np.sort(notes, order="onset_sec"), make_pedal())
    assert rhythm.onset_tick.tolist() == expected.tolist()
    assert np.flatnonzero(rhythm.is_rolled).tolist() == sorted(rolled)


def test_trill_and_grace_note_take_no_written_time():
    plain, expected = play_score(WALTZ)
    trilled, graced = (
        np.flatnonzero((expected == 144 * bar) & (plain["pitch"] > 64))[0] for bar in (4, 9)
    )
    plain["duration_sec"][trilled] = 0.07
    extra = plain[[trilled] * 8 + [graced]]
    extra["onset_sec"] += np.r_[0.075 * np.arange(1, 9), -0.07]
    extra["pitch"][::2] += 2
    extra["duration_sec"] = 0.07
    notes = np.concatenate([plain, extra])
    order = np.argsort(notes["onset_sec"])
    rhythm, index = estimate_rhythm(notes[order], make_pedal()), np.argsort(order)
    assert rhythm.onset_tick[index[:-9]].tolist() == expected.tolist()
    assert rhythm.role[index[-9:]].tolist() == [NoteRole.TRILL] * 8 + [NoteRole.GRACE]
    assert rhythm.main_index[index[-9:]].tolist() == [index[trilled]] * 8 + [index[graced]]
    assert rhythm.role[index[trilled]] == NoteRole.TRILL_MAIN


@pytest.mark.parametrize(
    ("offset_sec", "duration_sec", "interval", "expected"),
    [
        (-0.015, 0.06, 2, NoteRole.GRACE),  # An acciaccatura on the beat.
        (0.01, 0.04, 1, NoteRole.GRACE),  # A slip.
        (-0.015, 0.7, 2, NoteRole.NORMAL),  # A held second.
    ],
)
def test_short_neighbour_of_a_long_note_is_a_grace_note(
    offset_sec, duration_sec, interval, expected
):
    notes = make_notes(
        [1, 1 + offset_sec], [1.7, 1 + offset_sec + duration_sec], [72, 72 + interval]
    )
    _, role, _ = assign_roles(notes, np.zeros(2, int), np.zeros(2))
    assert role[np.argsort(notes["pitch"])].tolist() == [NoteRole.NORMAL, expected]


@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from([0, 0.004, 0.03, 0.06, 0.125, 0.25, 0.4, 1, 70]),
            st.integers(59, 63) | st.integers(0, 127),
        ),
        min_size=1,
        max_size=60,
    ),
    signature=st.none()
    | st.builds(
        TimeSignature,
        st.sampled_from([1, 2, 3, 5, 6, 7, 12, 31]),
        st.sampled_from([1, 2, 4, 8, 16, 32]),
    ),
    min_note_value=st.sampled_from([None, 4, 16]),
    upbeat_beats=st.sampled_from([None, 0, 0.5]),
    grid=st.sampled_from([None, MetricGrid(TempoMap.from_bpm(120), [(0, 3, 4), (4, 6, 8)])]),
)
def test_any_notes_give_consistent_rhythm(rows, signature, min_note_value, upbeat_beats, grid):
    intervals, pitch = np.array(rows).T
    notes = make_notes(np.cumsum(intervals), np.cumsum(intervals) + 0.2, pitch)
    rhythm = estimate_rhythm(
        notes,
        make_pedal(),
        time_signature=signature,
        min_note_value=min_note_value,
        upbeat_beats=upbeat_beats,
        grid=grid,
    )
    bars, tick = rhythm.bars, rhythm.onset_tick
    assert bars["start_tick"].tolist() == np.r_[0, np.cumsum(bars["tick_count"])[:-1]].tolist()
    is_full = bars["tick_count"] * bars["denominator"] == 192 * bars["numerator"]
    assert is_full.tolist() == (bars["number"] > 0).tolist()
    assert 0 <= tick.min() < bars["tick_count"][0]
    assert bars["start_tick"][-1] <= tick.max() < bars["tick_count"].sum()
    is_written = np.isin(rhythm.role, (NoteRole.NORMAL, NoteRole.TRILL_MAIN))
    assert (
        len(set(zip(tick[is_written], notes["pitch"][is_written], strict=True))) == is_written.sum()
    )
    assert is_written[rhythm.main_index].all()
    assert (tick[rhythm.main_index] == tick).all()
    assert len(rhythm.beats) and (np.diff(rhythm.beats["time_sec"]) > 0).all()
    assert 0 < rhythm.tempo_bpm < np.inf


def test_min_note_value_may_be_a_float():
    assert not (
        estimate_rhythm(play_score(WALTZ)[0], make_pedal(), min_note_value=8.0).onset_tick % 24
    ).any()
