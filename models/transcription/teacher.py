"""Transkun as a teacher. Nothing else needs it; README.md in `models` says how to install it."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import soxr
import torch

from pianotrans.audio.spectrogram import SAMPLE_RATE
from pianotrans.music.keyboard import PITCHES
from pianotrans.music.notes import Notes, Pedal, make_notes, make_pedal
from pianotrans.runtime.arrays import Matrix

_SEGMENT_SEC, _HOP_SEC = 16, 12
_SUSTAIN_EVENT = -64  # Transkun's pitch for a press of the sustain pedal.


def run_teacher(samples: Matrix, shift: int, detuning: float) -> tuple[Notes, Pedal]:
    """Transcribe `samples` transposed by `shift` semitones, and undo that in the result.

    Args:
        detuning: The semitones by which `samples` lie above A4 = 440 Hz. It is removed first.
    """
    model, speed = _load_model(), 2 ** ((shift - detuning) / 12)
    audio = torch.from_numpy(soxr.resample(samples, SAMPLE_RATE * speed, model.fs))
    with torch.no_grad():
        audio = audio[:, None].to(next(model.parameters()).device)
        events = model.transcribe(audio, _HOP_SEC, _SEGMENT_SEC)
    rows = np.reshape([(x.start, x.end, x.pitch, x.velocity) for x in events], (-1, 4))
    rows = rows[rows[:, 0].argsort()] * (speed, speed, 1, 1)
    pedal = make_pedal(*rows[rows[:, 2] == _SUSTAIN_EVENT, :2].T)
    onset, release, pitch, velocity = rows[np.isin(rows[:, 2] - shift, PITCHES)].T
    return make_notes(onset, release, pitch - shift, velocity, pedal=pedal), pedal


@cache
def _load_model() -> Any:
    import moduleconf

    directory = files("transkun") / "pretrained"
    configuration = moduleconf.parseFromFile(str(directory / "2.0.conf"))["Model"]
    model = configuration.module.TransKun(conf=configuration.config)
    checkpoint = torch.load(str(directory / "2.0.pt"), map_location="cpu")
    model.load_state_dict(checkpoint.get("best_state_dict") or checkpoint["state_dict"])
    return model.eval().to("cuda" if torch.cuda.is_available() else "cpu")
