"""The positions at which the score changes the tempo, or leaves it to the player."""

import re

import numpy as np
from numpy.typing import NDArray

from pianotrans.formats.musicxml.bars import group_measures
from pianotrans.formats.musicxml.measures import PartMeasure
from pianotrans.music.score import TEMPO_MARK_DTYPE

_GRADUAL_PATTERN = re.compile(
    r"(?i)\b(rit(\b|ar|en)|rall|accel|string(\b|en)|allarg|slarg|calando|smorz|morendo|perdend|stretto"
    r"|ten(\b|uto)|rubato|ad lib|a piacere|cadenza|recit|senza (tempo|misura)|free|slowing"
    r"|c[eé]dez|retenu|ralenti|serrez|pressez|zögernd|zurückhalt)"
)
_SUDDEN_PATTERN = re.compile(
    r"(?i)\b(tempo|mosso|moto|mou?vt|mouvement|movimento|grave|larg[oah]|lent[oe]?\b|adagi|andant"
    r"|moderato|allegr|viv[ao]|prest|anim[aeé]|agitato|maestoso|tranquill|slow|fast|quick|langsam"
    r"|schnell|rasch|sost|lebhaft|vite|vif|trio)"
)


def read_tempo_marks(parts: list[list[PartMeasure]], bars: NDArray[np.void]) -> NDArray[np.void]:
    """Return sorted TEMPO_MARK_DTYPE rows, from words, metronome marks and `<sound tempo>`."""
    is_gradual: dict[float, bool] = {}
    for measures, start in zip(group_measures(parts), bars["start"].tolist(), strict=True):
        for position, element in (mark for measure in measures for mark in measure.marks):
            text = " ".join(words.text or "" for words in element.iter("words"))
            has_number = any(
                x.tag == "metronome" or x.get("tempo") for x in element.iter("metronome", "sound")
            )
            if _GRADUAL_PATTERN.search(text):
                is_gradual[start + position] = True
            elif has_number or _SUDDEN_PATTERN.search(text):
                is_gradual.setdefault(start + position, False)
    return np.array(sorted(is_gradual.items()), TEMPO_MARK_DTYPE)
