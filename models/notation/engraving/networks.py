"""The networks in PyTorch. Sequences are (length, batch_size, feature_count)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pianotrans.notation.engraving.chord_recognition import BASS, CHANGE, NO_CHORD
from pianotrans.notation.engraving.durations import INVALID_LOGIT

_NOTE_WIDTH, _CANDIDATE_WIDTH = 112, 48
# A graph of an ONNX file: its module, and an example of its inputs.
Graph = tuple[nn.Module, tuple[Tensor, ...]]
Results = dict[str, Tensor]  # The loss, and accuracies.


def _score_classes(logits: Tensor, target: Tensor, name: str = "accuracy") -> Results:
    accuracy = (logits.argmax(1) == target)[target >= 0].float().mean()
    return {"loss": functional.cross_entropy(logits, target, ignore_index=-1), name: accuracy}


def _score_flags(logits: Tensor, target: Tensor, name: str = "accuracy") -> Results:
    loss = functional.binary_cross_entropy_with_logits(logits, target.float())
    return {"loss": loss, name: ((logits > 0) == target).float().mean()}


def _normalize(state: Tensor) -> Tensor:
    return functional.layer_norm(state, (int(state.shape[-1]),))


class Perceptron(nn.Module):
    def __init__(self, *sizes: int) -> None:
        super().__init__()
        pairs = pairwise(sizes[:-1])
        self.layers = nn.Sequential(*(x for pair in pairs for x in (nn.Linear(*pair), nn.ReLU())))
        self.head = nn.Linear(sizes[-2], sizes[-1])

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.layers(features))


class Block(nn.Module):
    """A residual bidirectional LSTM, then a residual feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, bidirectional=True)
        self.expand, self.project = nn.Linear(width, width), nn.Linear(width, width)
        for name, bias in self.lstm.named_parameters():
            if name.startswith("bias_ih"):  # Forget gates start with a range of time constants.
                bias.data[width // 2 : width] = torch.linspace(0, 3, width // 2)

    def forward(self, state: Tensor) -> Tensor:
        is_batch = state.dim() == 3
        output = self.lstm(_normalize(state if is_batch else state[:, None]))[0]
        state = state + 2 * (output if is_batch else output[:, 0])
        return state + self.project(self.expand(_normalize(state)).relu())


class SequenceNetwork(nn.Module):
    """Returns the logits and the last state of each step. The batch axis is optional."""

    def __init__(self, feature_count: int, width: int, block_count: int, class_count: int) -> None:
        super().__init__()
        self.embed, self.mix = nn.Linear(feature_count, width), nn.Linear(width, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(block_count)))
        self.head = nn.Linear(width, class_count)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        state = self.embed(features)
        state = _normalize(self.blocks(state + self.mix(state.relu())))
        return self.head(state), state


class DurationNetwork(nn.Module):
    """Scores the candidate durations of one staff, from the staff network's states."""

    def __init__(self, note_feature_count: int, candidate_feature_count: int) -> None:
        super().__init__()
        feature_count = _NOTE_WIDTH + note_feature_count
        self.notes = SequenceNetwork(feature_count, _NOTE_WIDTH, 2, 2 * _CANDIDATE_WIDTH)
        self.embed = nn.Linear(candidate_feature_count, _CANDIDATE_WIDTH)
        self.query = nn.Linear(_NOTE_WIDTH, candidate_feature_count)
        self.scorer = Perceptron(_CANDIDATE_WIDTH, 24, 1)

    def forward(self, states: Tensor, notes: Tensor, candidates: Tensor, links: Tensor) -> Tensor:
        projection, states = (x.flatten(0, -2) for x in self.notes(torch.cat([states, notes], -1)))
        own, successor = projection.chunk(2, -1)
        hidden = self.embed(candidates) + own.index_select(0, links[:, 0])
        hidden = hidden + successor.index_select(0, links[:, 1])
        match = (self.query(states).index_select(0, links[:, 0]) * candidates).sum(-1)
        return self.scorer(hidden.relu())[:, 0] + 0.25 * match


class NoteNetworks(nn.Module):
    """The staff and the duration network, which are trained together."""

    def __init__(self, batch: list[Tensor]) -> None:
        super().__init__()
        self.staff = SequenceNetwork(batch[0].shape[-1], _NOTE_WIDTH, 2, 1)
        self.duration = DurationNetwork(batch[3].shape[-1], batch[4].shape[-1])

    def compute_loss(self, batch: list[Tensor]) -> Results:
        features, staff, order, notes, candidates, links, mask, target = batch
        staff_logits, states = self.staff(features)
        states = states.gather(0, order[..., None].expand_as(states))
        scores = self.duration(states, notes, candidates, links)
        logits = torch.full(mask.shape, INVALID_LOGIT).masked_scatter(mask, scores)
        staves = _score_flags(staff_logits[..., 0], staff, "staff")
        durations = _score_classes(logits, target, "duration")
        return staves | durations | {"loss": 1.5 * staves["loss"] + durations["loss"]}

    def list_graphs(self, batch: list[Tensor]) -> dict[str, Graph]:
        features, notes, links = batch[0][:, 0], batch[3][:, 0], torch.zeros(9, 2, dtype=torch.long)
        states = torch.zeros(len(notes), _NOTE_WIDTH)
        return {
            "staff": (self.staff, (features,)),
            "duration": (self.duration, (states, notes, batch[4][:9], links)),
        }


class KeyNetwork(Perceptron):
    def __init__(self, batch: list[Tensor]) -> None:
        super().__init__(batch[0].shape[-1], 48, 24, 1)

    def compute_loss(self, batch: list[Tensor]) -> Results:
        return _score_classes(self(batch[0])[..., 0], batch[1])

    def list_graphs(self, batch: list[Tensor]) -> dict[str, Graph]:
        return {"key": (self, (batch[0],))}


class SpellingNetwork(Perceptron):
    def __init__(self, batch: list[Tensor]) -> None:
        super().__init__(batch[0].shape[-1], 128, 64, 3)

    def compute_loss(self, batch: list[Tensor]) -> Results:
        return _score_classes(self(batch[0]), batch[1])

    def list_graphs(self, batch: list[Tensor]) -> dict[str, Graph]:
        return {"spelling": (self, (batch[0],))}


class ChordNetwork(SequenceNetwork):
    """Reads the 12 rotations of a sequence as a batch."""

    def __init__(self, batch: list[Tensor]) -> None:
        super().__init__(batch[0].shape[-1], 48, 2, CHANGE + 1)

    def compute_loss(self, batch: list[Tensor]) -> Results:
        features, chord, bass, is_change = batch
        logits = self(features.flatten(1, 2))[0].reshape(-1, 12, CHANGE + 1)
        shared = logits.mean(1)
        chord_logits = torch.cat([logits[..., :NO_CHORD].flatten(1), shared[:, NO_CHORD, None]], 1)
        chords = _score_classes(chord_logits, chord.flatten(), "chord")
        basses = _score_classes(logits[..., BASS], bass.flatten(), "bass")
        changes = _score_flags(shared[:, CHANGE], is_change.flatten(), "change")
        loss = chords["loss"] + 0.3 * basses["loss"] + changes["loss"]
        return chords | basses | changes | {"loss": loss}

    def list_graphs(self, batch: list[Tensor]) -> dict[str, Graph]:
        return {"chords": (self, (batch[0][:, 0],))}


class MelodyNetwork(SequenceNetwork):
    def __init__(self, batch: list[Tensor]) -> None:
        super().__init__(batch[0].shape[-1], 48, 2, 1)

    def compute_loss(self, batch: list[Tensor]) -> Results:
        return _score_flags(self(batch[0])[0][..., 0], batch[1])

    def list_graphs(self, batch: list[Tensor]) -> dict[str, Graph]:
        return {"melody": (self, (batch[0][:, 0],))}
