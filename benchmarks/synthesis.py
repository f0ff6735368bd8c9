"""Generated audio, scores and performances with known notes. The tests use them too."""

import numpy as np
from numpy.typing import NDArray

import pianotrans
from pianotrans.music.keyboard import compute_partial_hz
from pianotrans.music.notes import Notes, make_notes, velocity_to_db

RATE = 22_050


def synthesize_notes(
    notes: Notes, seconds: float | None = None, rate: int = RATE, cents: float = 0.0
) -> NDArray[np.float32]:
    """Render decaying inharmonic partials with a noise burst at each onset, over faint noise."""
    rng = np.random.default_rng(0)
    seconds = seconds or (notes["onset_sec"] + notes["sounding_sec"]).max() + 0.5
    samples = rng.normal(0, 2e-5, round(seconds * rate) + 12 * rate)
    for onset, length, pitch, velocity in notes[["onset_sec", "sounding_sec", "pitch", "velocity"]]:
        time = np.arange(round((length + 0.2) * rate)) / rate
        numbers = np.arange(1, 50)
        hz = compute_partial_hz(pitch, numbers) * 2 ** (cents / 1200)
        gains = (0.2 + np.abs(np.sin(numbers * 0.4))) / numbers / np.hypot(1, (hz / 2500) ** 2)
        gains /= np.hypot(1, (80 / hz) ** 2)  # A soundboard barely radiates the lowest partials.
        tone = sum(
            gain * np.sin(2 * np.pi * f * time + rng.uniform(0, 7)) * np.exp(-time * (1 + f / 600))
            for f, gain in zip(hz, gains / np.linalg.norm(gains), strict=True)
            if f < 0.45 * rate
        )
        tone += (
            0.1
            * np.convolve(rng.normal(size=len(time)), np.hanning(15) / 4, "same")
            * np.exp(-60 * time)
        )
        tone *= np.minimum(time / 0.002, 1) * np.exp(-30 * np.maximum(time - length, 0))
        samples[round(onset * rate) :][: len(tone)] += (
            0.05 * 10 ** (velocity_to_db(velocity) / 20) * tone
        )
    return samples[: round(seconds * rate)].astype(np.float32)


def make_musicxml(bars: list[list], metre: tuple[int, int] = (4, 4)) -> str:
    """Each bar is a list of chords, one a quarter note, and of raw XML strings."""
    steps = [(name[0], len(name) - 1) for name in "C C# D D# E F F# G G# A A# B".split()]
    time = f"<time><beats>{metre[0]}</beats><beat-type>{metre[1]}</beat-type></time>"
    lines, count = [], 0
    for number, bar in enumerate(bars, 1):
        lines.append(f'<measure number="{number}">')
        lines += [f"<attributes><divisions>1</divisions>{time}</attributes>"] * (number == 1)
        for item in bar:
            if isinstance(item, str):
                lines.append(item)
                continue
            for index, pitch in enumerate(item):
                step, alter = steps[pitch % 12]
                spelled = (
                    f"<step>{step}</step><alter>{alter}</alter><octave>{pitch // 12 - 1}</octave>"
                )
                lines.append(
                    f'<note id="x{count}">{"<chord/>" * bool(index)}<pitch>{spelled}</pitch>'
                    "<duration>1</duration></note>"
                )
                count += 1
        lines.append("</measure>")
    parts = '<part-list><score-part id="P1"><part-name>Piano</part-name></score-part></part-list>'
    return f'<score-partwise>{parts}<part id="P1">{"".join(lines)}</part></score-partwise>'


def make_random_bars(count: int, seed: int = 0) -> list[list]:
    rng = np.random.default_rng(seed)
    scale = [pitch for pitch in range(45, 84) if pitch % 12 in (0, 2, 4, 5, 7, 9, 11)]
    chords = [
        sorted(rng.choice(scale, rng.integers(1, 4), replace=False).tolist())
        for _ in range(4 * count)
    ]
    return [chords[start : start + 4] for start in range(0, len(chords), 4)]


def simulate_performance(
    bars: list[list], start: float = 1.0, beat_sec: float = 0.5, rubato: float = 0.25
) -> tuple["pianotrans.Performance", NDArray]:
    """Return a Performance of `bars` with sinusoidal rubato, and the time of each beat."""
    rng = np.random.default_rng(1)
    chords = [item for bar in bars for item in bar if not isinstance(item, str)]
    lengths = beat_sec * (1 + rubato * np.sin(np.arange(len(chords)) / 3))
    beats = start + np.cumsum(lengths) - lengths
    rows = [
        (beat + rng.uniform(-0.01, 0.01), beat + 0.8 * length, pitch)
        for chord, beat, length in zip(chords, beats, lengths, strict=True)
        for pitch in chord
    ]
    return pianotrans.Performance(make_notes(*np.array(rows).T), title="played"), beats
