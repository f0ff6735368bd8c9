"""The trunk's onset peaks, each with an embedding for the review."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.transcription import review, trunk
from models.transcription.quantization import is_exporting
from models.transcription.rows import get_partial_rows, get_spectrum_rows
from pianotrans.decoding.evidence import ONSET
from pianotrans.music.keyboard import KEY_COUNT

_MIN_LOGIT = -3.5
_MAX_PEAKS = 2048  # In one window. It bounds the time and memory that noise can take.
_TRAINING_PEAKS = 384  # In each crop of a batch, padding included.
_INPUT_DROPOUT = 0.08
PADDING_FRAME = -10_000  # Outside the attention range of all real peaks.
# The frames, relative to the peak, that are read from each source.
_PARTIAL_OFFSETS = (-4, -2, -1, 0, 1, 2, 4, 8, 13, 20)
_SPECTRUM_OFFSETS = (-4, 3)
_HIDDEN_OFFSETS = (-4, 0, 4, 14)


class Peaks(nn.Module):
    partial_rows: Tensor
    spectrum_rows: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("partial_rows", get_partial_rows(), persistent=False)
        self.register_buffer("spectrum_rows", get_spectrum_rows(), persistent=False)
        input_width = self.partial_rows.shape[1] * len(_PARTIAL_OFFSETS)
        input_width += self.spectrum_rows.shape[1] * len(_SPECTRUM_OFFSETS)
        input_width += trunk.WIDTH * len(_HIDDEN_OFFSETS) + len(review.PEAK_OFFSETS) + 3
        self.stem = nn.Linear(input_width, review.WIDTH)

    def forward(self, features: Tensor, draft: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
        """The keys and frames, (batch, peaks), and the embeddings."""
        logits = draft[:, ONSET * KEY_COUNT : (ONSET + 1) * KEY_COUNT].detach()
        key, frame = _find_peaks(logits)
        frame_count = logits.shape[2]

        def get_frames(offsets: tuple[int, ...]) -> Tensor:
            shifted = frame[..., None] + torch.tensor(offsets, device=frame.device)
            return shifted.clamp(0, frame_count - 1)

        def gather(matrix: Tensor, rows: Tensor, offsets: tuple[int, ...]) -> Tensor:
            """(batch, peaks, offsets, rows)."""
            index = rows[:, :, None] * frame_count + get_frames(offsets)[..., None]
            return matrix.flatten(1).gather(1, index.flatten(1)).view_as(index)

        before, after = gather(features, self.spectrum_rows[key], _SPECTRUM_OFFSETS).unbind(2)
        partials = gather(features, self.partial_rows[key], _PARTIAL_OFFSETS)
        crop = torch.arange(hidden.shape[0], device=key.device)[:, None, None]
        step = crop * hidden.shape[1] + get_frames(_HIDDEN_OFFSETS) // 2
        states = hidden.reshape(-1, trunk.WIDTH)[step * KEY_COUNT + key[..., None]]
        register = key[..., None] / 22 - 2
        inputs = [  # Each is scaled to about the same range.
            after - 2,
            2 * (after - before),
            partials[:, :, 0] - 2,
            2 * (partials[:, :, 1:] - partials[:, :, :1]).flatten(2),
            F.layer_norm(states, [trunk.WIDTH]).flatten(2),
            gather(logits, key[..., None], review.PEAK_OFFSETS)[..., 0] / 2,
            2 * register,
            register * register,
            register.abs(),
        ]
        return key, frame, self.stem(F.dropout(torch.cat(inputs, 2), _INPUT_DROPOUT, self.training))


def _find_peaks(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Key and frame of the local maxima over _MIN_LOGIT, in order of time, after the padding."""
    radius = review.PEAK_OFFSETS[-1]
    local_max = F.max_pool1d(logits, 2 * radius + 1, stride=1, padding=radius)
    is_peak = (logits == local_max) & (logits > logits.roll(1, 2))
    heights = torch.where(is_peak, logits, -100).flatten(1)
    peak_count = _TRAINING_PEAKS
    if is_exporting():
        peak_count = ((heights > _MIN_LOGIT).sum() + 1).clamp(max=_MAX_PEAKS)  # type: ignore[assignment]
    heights, index = heights.topk(peak_count)
    frame_count = logits.shape[2]
    frame, order = torch.where(heights > _MIN_LOGIT, index % frame_count, PADDING_FRAME).sort()
    return index.gather(1, order) // frame_count, frame
