"""The conversion of the rhythm networks to and from their ONNX files.

The files' float16 initializers are named as in each network's `state_dict`, so that training can
go on from them. PyTorch's exporter renames and reorders the LSTMs' weights.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from models.notation.rhythm.network import KERNEL_SIZE, Block, RhythmNetworks
from pianotrans.notation.rhythm.beat_classes import CLASS_COUNTS


class _Graph:
    """Builds the graph of one network. Its inputs are (length, batch, feature_count)."""

    def __init__(self, network: nn.Module) -> None:
        self._network, self._weights = network, network.state_dict()
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | list[int], **attributes: object) -> str:
        """Add a node and return its output's name. A list among `inputs` is a constant."""
        names = [x if isinstance(x, str) else self.add_constant(x, np.int64) for x in inputs]
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))  # type: ignore[arg-type]
        return output

    def add_constant(self, value: object, dtype: type = np.float32) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def add_weight(self, name: str) -> str:
        value = self._weights[name].cpu().numpy().astype(np.float16)
        self._initializers.append(numpy_helper.from_array(value, name))
        return self.add("Cast", name, to=TensorProto.FLOAT)

    def add_linear(self, name: str, state: str) -> str:
        product = self.add(
            "MatMul", state, self.add("Transpose", self.add_weight(f"{name}.weight"))
        )
        return self.add("Add", product, self.add_weight(f"{name}.bias"))

    def add_normalization(self, state: str) -> str:
        width = len(self._weights["embed.bias"])
        return self.add("LayerNormalization", state, self.add_constant(np.ones(width)))

    def add_feed_forward(self, prefix: str, state: str, inputs: str) -> str:
        hidden = self.add("Relu", self.add_linear(f"{prefix}expand", inputs))
        return self.add("Add", state, self.add_linear(f"{prefix}project", hidden))

    def add_blocks(self, state: str) -> str:
        for name, block in self._network.named_modules():
            if isinstance(block, Block):
                output = self._add_lstm(f"{name}.lstm", self.add_normalization(state), block)
                state = self.add("Add", state, self.add("Add", output, output))
                state = self.add_feed_forward(f"{name}.", state, self.add_normalization(state))
        return self.add_normalization(state)

    def _add_lstm(self, name: str, state: str, block: Block) -> str:
        size = block.lstm.hidden_size
        gate_order = np.arange(4 * size).reshape(4, -1)[[0, 3, 1, 2]].ravel().tolist()

        def stack_directions(kind: str) -> str:
            directions = [self.add_weight(f"{name}.{kind}_l0{x}") for x in ("", "_reverse")]
            stacked = [self.add("Unsqueeze", weight, [0]) for weight in directions]
            return self.add("Gather", self.add("Concat", *stacked, axis=0), gate_order, axis=1)

        weights = stack_directions("weight_ih"), stack_directions("weight_hh")
        bias = self.add("Concat", stack_directions("bias_ih"), stack_directions("bias_hh"), axis=1)
        output = self.add(
            "LSTM", state, *weights, bias, direction="bidirectional", hidden_size=size
        )
        return self.add("Reshape", self.add("Transpose", output, perm=[0, 2, 1, 3]), [0, 0, -1])

    def save(self, path: Path, inputs: dict[str, int], outputs: list[str]) -> None:
        """`inputs` gives each input's element type."""
        sources, results = (
            [helper.make_tensor_value_info(name, x, ["length", None, None]) for name, x in items]
            for items in (inputs.items(), dict.fromkeys(outputs, TensorProto.FLOAT).items())
        )
        graph = helper.make_graph(self._nodes, path.stem, sources, results, self._initializers)
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def _export_beat_network(graph: _Graph, path: Path) -> None:
    state, radius = graph.add_linear("embed", "inputs"), KERNEL_SIZE // 2
    reduced = graph.add_linear("reduce", graph.add("Relu", state))
    padded = graph.add("Pad", reduced, [radius, 0, 0, radius, 0, 0])
    shifted = [
        graph.add("Slice", padded, [i], [i + 1 - KERNEL_SIZE or 2**31]) for i in range(KERNEL_SIZE)
    ]
    convolved = graph.add_linear("convolve", graph.add("Concat", *shifted, axis=2))
    state = graph.add_blocks(graph.add("Add", state, graph.add("Relu", convolved)))
    logits, stops = graph.add_linear("head", state), np.cumsum(list(CLASS_COUNTS.values())).tolist()
    outputs = [
        graph.add("Softmax", graph.add("Slice", logits, [start], [stop], [2]))
        for start, stop in zip([0, *stops], stops, strict=False)
    ]
    graph.save(path, {"inputs": TensorProto.FLOAT}, outputs)


def _export_ranker(graph: _Graph, path: Path) -> None:
    embedded = graph.add("Gather", graph.add_weight("categories"), "indices")
    state = graph.add(
        "Sum",
        graph.add_linear("describe", "features"),
        graph.add("ReduceSum", embedded, [2], keepdims=0),
        graph.add_linear("embed", "values"),
    )
    state = graph.add_blocks(graph.add_feed_forward("", state, graph.add("Relu", state)))
    inputs = {"features": TensorProto.FLOAT, "indices": TensorProto.INT64}
    graph.save(path, inputs | {"values": TensorProto.FLOAT}, [graph.add_linear("head", state)])


def export_networks(networks: RhythmNetworks, directory: Path) -> None:
    _export_beat_network(_Graph(networks.beats), directory / "beats.onnx")
    _export_ranker(_Graph(networks.readings), directory / "readings.onnx")


def import_networks(networks: RhythmNetworks, directory: Path) -> None:
    """Load the weights that `export_networks` wrote."""
    for name, network in networks.named_children():
        tensors = onnx.load(directory / f"{name}.onnx").graph.initializer
        network.load_state_dict({x.name: torch.tensor(numpy_helper.to_array(x)) for x in tensors})
