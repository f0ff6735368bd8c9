"""The trained network as two ONNX files and their parameters."""

import io
import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from models.transcription.network import Network
from models.transcription.trunk import CONTEXT_FRAMES
from pianotrans.decoding.evidence import DecoderParameters
from pianotrans.decoding.features import INPUT_ROWS, STRIDE
from pianotrans.decoding.learned import MODEL_FILES, PARAMETERS_FILE, Draft

_DRAFT_NAMES = list(Draft._fields)
_EXAMPLE_FEATURES = torch.zeros(1, INPUT_ROWS, 16 * STRIDE)
_DYNAMIC_AXES = {name: {2: "frames"} for name in ("features", "evidence", "reviewed")}
_DYNAMIC_AXES |= {name: {0: "peaks"} for name in _DRAFT_NAMES[1:]}


def export_network(network: Network, parameters: DecoderParameters, output_directory: Path) -> None:
    def review_draft(draft: Tensor, *peaks: Tensor) -> Tensor:
        return network.review(draft, *(item[None] for item in peaks))

    with torch.no_grad():
        draft = _compute_draft(network, _EXAMPLE_FEATURES)
    models = trace_draft(network), _trace(network, review_draft, draft, _DRAFT_NAMES, ["reviewed"])
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, model in zip(MODEL_FILES, models, strict=True):
        _store_matrices_as_float16(model.graph)
        (output_directory / name).write_bytes(model.SerializeToString())
    write_parameters(parameters, output_directory)


def write_parameters(parameters: DecoderParameters, output_directory: Path) -> None:
    description = {"context_frames": CONTEXT_FRAMES, "reading": vars(parameters)}
    (output_directory / PARAMETERS_FILE).write_bytes(json.dumps(description).encode() + b"\n")


def trace_draft(network: Network) -> onnx.ModelProto:
    function = partial(_compute_draft, network)
    return _trace(network, function, (_EXAMPLE_FEATURES,), ["features"], _DRAFT_NAMES)


def _compute_draft(network: Network, features: Tensor) -> tuple[Tensor, ...]:
    draft, *peaks = network.compute_draft(features)
    return draft, *(item[0] for item in peaks)


def _trace(
    network: Network,
    function: Callable,
    example: tuple[Tensor, ...],
    input_names: list[str],
    output_names: list[str],
) -> onnx.ModelProto:
    module, file = torch.nn.Sequential(network), io.BytesIO()
    module.forward = function  # type: ignore[method-assign]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            example,
            file,  # type: ignore[arg-type]
            dynamo=False,  # The newer exporter records the paths of the source files.
            opset_version=17,
            input_names=input_names,
            output_names=output_names,
            dynamic_axes={name: _DYNAMIC_AXES[name] for name in input_names + output_names},
        )
    return onnx.load_from_string(file.getvalue())


def _store_matrices_as_float16(graph: onnx.GraphProto) -> None:
    """The trainable weights have that precision. ONNX Runtime widens them when it loads a file."""
    for tensor in graph.initializer:
        if tensor.data_type == tensor.FLOAT and len(tensor.dims) > 1:
            name, values = tensor.name, numpy_helper.to_array(tensor)
            if np.array_equal(values.astype(np.float16), values):
                tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
                cast = helper.make_node("Cast", [tensor.name], [name], to=tensor.FLOAT)
                graph.node.insert(0, cast)
