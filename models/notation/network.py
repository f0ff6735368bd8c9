"""The beat network in PyTorch, and its conversion to and from the shipped ONNX file."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS

WIDTH = 128
BLOCK_COUNT = 3
_NEIGHBOUR_WIDTH = 40
_KERNEL_SIZE = 5


class Block(nn.Module):
    """A residual bidirectional LSTM, then a residual feed-forward layer."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, WIDTH // 2, bidirectional=True)
        self.expand = nn.Linear(WIDTH, WIDTH)
        self.project = nn.Linear(WIDTH, WIDTH)
        for name, bias in self.lstm.named_parameters():
            if name.startswith("bias_ih"):  # Forget gates start with a range of time constants.
                bias.data[WIDTH // 2 : WIDTH] = torch.linspace(0, 3, WIDTH // 2)

    def forward(self, state: Tensor) -> Tensor:
        state = state + 2 * self.lstm(nn.functional.layer_norm(state, (WIDTH,)))[0]
        return state + self.project(self.expand(nn.functional.layer_norm(state, (WIDTH,))).relu())


class BeatNetwork(nn.Module):
    """Maps (length, batch, feature_count) features to the logits of all of `CLASS_COUNTS`."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.embed = nn.Linear(feature_count, WIDTH)
        self.reduce = nn.Linear(WIDTH, _NEIGHBOUR_WIDTH)
        self.convolve = nn.Linear(_KERNEL_SIZE * _NEIGHBOUR_WIDTH, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCK_COUNT))
        self.head = nn.Linear(WIDTH, sum(CLASS_COUNTS.values()))

    def forward(self, features: Tensor) -> Tensor:
        state = self.embed(features)
        reach = _KERNEL_SIZE // 2
        padded = nn.functional.pad(self.reduce(state.relu()), (0, 0, 0, 0, reach, reach))
        neighbours = torch.cat([padded[i : i + len(state)] for i in range(_KERNEL_SIZE)], dim=-1)
        state = state + self.convolve(neighbours).relu()
        for block in self.blocks:
            state = block(state)
        return self.head(nn.functional.layer_norm(state, (WIDTH,)))


def export_network(network: BeatNetwork, path: Path) -> None:
    """Write an ONNX file whose float16 initializers are named as in `network.state_dict()`."""
    nodes: list[onnx.NodeProto] = []
    initializers: list[TensorProto] = []

    def add_node(operator: str, *inputs: str, **attributes: object) -> str:
        output = f"v{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def add_constant(value: object, dtype: type = np.int64) -> str:
        return add_node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def add_weight(name: str) -> str:
        value = network.state_dict()[name].cpu().numpy().astype(np.float16)
        initializers.append(numpy_helper.from_array(value, name))
        return add_node("Cast", name, to=TensorProto.FLOAT)

    def add_linear(name: str, state: str) -> str:
        weights = add_weight(f"{name}.weight"), add_weight(f"{name}.bias")
        return add_node("Gemm", state, *weights, transB=1)

    def add_layer_norm(state: str) -> str:
        return add_node("LayerNormalization", state, add_constant(np.ones(WIDTH), np.float32))

    def add_lstm(name: str, state: str) -> str:
        gate_order = add_constant(np.arange(2 * WIDTH).reshape(4, -1)[[0, 3, 1, 2]].ravel())

        def stack_directions(kind: str) -> str:
            directions = [add_weight(f"{name}.{kind}_l0{suffix}") for suffix in ("", "_reverse")]
            stacked = [add_node("Unsqueeze", weight, add_constant([0])) for weight in directions]
            return add_node("Gather", add_node("Concat", *stacked, axis=0), gate_order, axis=1)

        output = add_node(
            "LSTM",
            add_node("Unsqueeze", state, add_constant([1])),
            stack_directions("weight_ih"),
            stack_directions("weight_hh"),
            add_node("Concat", stack_directions("bias_ih"), stack_directions("bias_hh"), axis=1),
            direction="bidirectional",
            hidden_size=WIDTH // 2,
        )
        return add_node("Reshape", output, add_constant([-1, WIDTH]))

    state = add_linear("embed", "features")
    reduced, reach = add_linear("reduce", add_node("Relu", state)), _KERNEL_SIZE // 2
    padded = add_node("Pad", reduced, add_constant([reach, 0, reach, 0]))
    shifted = [
        add_node("Slice", padded, add_constant([i]), add_constant([i + 1 - _KERNEL_SIZE or 2**31]))
        for i in range(_KERNEL_SIZE)
    ]
    convolved = add_linear("convolve", add_node("Concat", *shifted, axis=1))
    state = add_node("Add", state, add_node("Relu", convolved))
    for index in range(BLOCK_COUNT):
        output = add_lstm(f"blocks.{index}.lstm", add_layer_norm(state))
        state = add_node("Add", state, add_node("Add", output, output))
        hidden = add_node("Relu", add_linear(f"blocks.{index}.expand", add_layer_norm(state)))
        state = add_node("Add", state, add_linear(f"blocks.{index}.project", hidden))
    logits, outputs, start = add_linear("head", add_layer_norm(state)), [], 0
    for name, count in CLASS_COUNTS.items():
        bounds = add_constant([start]), add_constant([start + count]), add_constant([1])
        nodes.append(helper.make_node("LogSoftmax", [add_node("Slice", logits, *bounds)], [name]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["length", count]))
        start += count
    shape: list[str | int] = ["length", network.embed.in_features]
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "beats", [features], outputs, initializers)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def import_network(path: Path) -> BeatNetwork:
    """Load a file that `export_network` wrote, to go on training it."""
    weights = {
        tensor.name: torch.tensor(numpy_helper.to_array(tensor), dtype=torch.float32)
        for tensor in onnx.load(path).graph.initializer
    }
    network = BeatNetwork(weights["embed.weight"].shape[1])
    network.load_state_dict(weights)
    return network
