"""The review: attention over the onset peaks, which corrects the draft at each of them.

Under one cell in a hundred is a peak, so layers that would be too slow for the trunk are cheap.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.transcription.quantization import is_exporting
from pianotrans.decoding.evidence import LEVEL, ONSET, TIMBRE
from pianotrans.decoding.learned import REVIEW_CONTEXT
from pianotrans.music.keyboard import KEY_COUNT

WIDTH, LAYER_COUNT = 160, 3
HEAD_COUNT, HEAD_WIDTH = 4, 24
PEAK_OFFSETS = (-2, -1, 0, 1, 2)  # The frames of a peak that are corrected.
_GROUP_SIZE = 32  # At run time, this many consecutive peaks attend to one span of the others.
_RANGE = REVIEW_CONTEXT // LAYER_COUNT  # A layer attends to peaks fewer frames away than this.
CORRECTED_PLANES = (ONSET, LEVEL, TIMBRE)
_BIAS_GAIN = 4  # Lets the biases learn as fast as the matrices.


class AttentionLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(WIDTH, 3 * HEAD_COUNT * HEAD_WIDTH)
        self.merge = nn.Linear(HEAD_COUNT * HEAD_WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor, bias: Tensor, spans: Tensor | None) -> Tensor:
        """x is (groups, peaks, WIDTH). A group attends to itself, or to its row of `spans`."""
        projected = self.project(F.layer_norm(x, [WIDTH]))
        query, key, value = projected.split(HEAD_COUNT * HEAD_WIDTH, dim=2)
        if spans is not None:
            key, value = key.flatten(0, 1)[spans], value.flatten(0, 1)[spans]
        query, key, value = (
            item.reshape(x.shape[0], -1, HEAD_COUNT, HEAD_WIDTH).transpose(1, 2)
            for item in (query * HEAD_WIDTH**-0.5, key, value)
        )
        attention = (query @ key.transpose(2, 3) + bias).softmax(dim=-1)
        x = x + self.merge((attention @ value).transpose(1, 2).flatten(2))
        return x + self.down(self.up(F.layer_norm(x, [WIDTH])).relu())


class Review(nn.Module):
    """Its attention is biased by the interval and the time between two peaks."""

    gap_basis: Tensor
    range_penalty: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(AttentionLayer() for _ in range(LAYER_COUNT))
        self.head = nn.Linear(WIDTH, len(PEAK_OFFSETS) + len(CORRECTED_PLANES))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

        # The heads start on: the same key, keys that have this partial, the chord, and near keys.
        intervals = torch.arange(1 - KEY_COUNT, KEY_COUNT)
        is_subharmonic = torch.isin(intervals, torch.tensor([-12, -19, -24, -28]))
        initial = [intervals == 0, is_subharmonic, intervals != 0, intervals.abs() < 6]
        self.by_interval = nn.Parameter(torch.stack(initial).float())
        knots = torch.linspace(-1, 1, 25)
        self.by_gap = nn.Parameter(-torch.tensor([0, 2, 3, 1])[:, None] * knots.abs())
        gaps = torch.arange(-_RANGE, _RANGE + 1)
        position = gaps.sign() * (gaps.abs() / _RANGE) ** 0.5
        basis = (1 - (position - knots[:, None]).abs() / (knots[1] - knots[0])).relu()
        self.register_buffer("gap_basis", basis, persistent=False)
        self.register_buffer("range_penalty", 60.0 * (gaps.abs() == _RANGE), persistent=False)

    def forward(self, draft: Tensor, key: Tensor, frame: Tensor, x: Tensor) -> Tensor:
        """The corrected draft. Peaks are in order of time; those outside it only inform others."""
        index, is_inside = find_corrected_cells(key, frame, draft.shape[2])
        change = self.compute_corrections(key, frame, x) * is_inside
        return draft.flatten(1).scatter_add(1, index.flatten(1), change.flatten(1)).view_as(draft)

    def compute_corrections(self, key: Tensor, frame: Tensor, x: Tensor) -> Tensor:
        """(batch, peaks, PEAK_OFFSETS, CORRECTED_PLANES)."""
        if is_exporting():  # One long window, for which dense attention would be quadratic.
            groups, spans = _group_peaks(frame[0])
            x, queries = x[0][groups], (key[0][groups], frame[0][groups])
            bias = self._compute_bias(*queries, key[0][spans], frame[0][spans])
        else:
            spans, bias = None, self._compute_bias(key, frame, key, frame)
        for layer in self.layers:
            x = layer(x, bias, spans)
        if is_exporting():
            x = x.flatten(0, 1)[None, : frame.shape[1]]
        by_frame, by_plane = self.head(F.layer_norm(x, [WIDTH])).float().split(len(PEAK_OFFSETS), 2)
        return by_plane[:, :, None] + F.pad(by_frame[..., None], (0, len(CORRECTED_PLANES) - 1))

    def _compute_bias(
        self, key: Tensor, frame: Tensor, other_key: Tensor, other_frame: Tensor
    ) -> Tensor:
        """(groups, HEAD_COUNT, peaks, other peaks)."""
        by_gap = (_BIAS_GAIN * self.by_gap @ self.gap_basis).float() - self.range_penalty
        intervals = other_key[:, None] - key[..., None] + (KEY_COUNT - 1)
        gaps = (other_frame[:, None] - frame[..., None]).clamp(-_RANGE, _RANGE) + _RANGE
        return _look_up(_BIAS_GAIN * self.by_interval, intervals) + _look_up(by_gap, gaps)


def find_corrected_cells(key: Tensor, frame: Tensor, frame_count: int) -> tuple[Tensor, Tensor]:
    """The index of each correction in the flattened evidence, and whether it lies inside it."""
    frames = frame[..., None, None] + torch.tensor(PEAK_OFFSETS, device=key.device)[:, None]
    clamped = frames.clamp(0, frame_count - 1)
    rows = key[..., None, None] + KEY_COUNT * torch.tensor(CORRECTED_PLANES, device=key.device)
    return rows * frame_count + clamped, frames == clamped


def _group_peaks(frame: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of each group's peaks, and of a span that holds all peaks within their range."""
    peak_count = torch.ones_like(frame).sum()
    padded_count = (peak_count + _GROUP_SIZE - 1) // _GROUP_SIZE * _GROUP_SIZE
    groups = torch.arange(padded_count).minimum(peak_count - 1).view(-1, _GROUP_SIZE)  # type: ignore[call-overload]
    first = (frame <= frame[groups[:, :1]] - _RANGE).sum(dim=1, keepdim=True)
    stop = (frame < frame[groups[:, -1:]] + _RANGE).sum(dim=1, keepdim=True)
    span = (stop - first).max()
    return groups, first.minimum(peak_count - span) + torch.arange(span)  # type: ignore[call-overload]


def _look_up(tables: Tensor, index: Tensor) -> Tensor:
    """tables[head, index], as (groups, HEAD_COUNT, peaks, other peaks).

    Each peak reads its own copy of the tables: a GPU is slow to add all gradients into one.
    """
    copies = tables[None, :, None].expand(index.shape[0], -1, index.shape[1], -1)
    return copies.gather(3, index[:, None].expand(-1, HEAD_COUNT, -1, -1))
