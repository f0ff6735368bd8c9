"""Export of a PyTorch module to ONNX, with float16 weights."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper


def export_graph(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> bytes:
    """The first axis of each of `inputs` has any length."""
    names, buffer = [f"input_{index}" for index in range(len(inputs))], io.BytesIO()
    axes = {name: {0: f"{name}_length"} for name in names}
    with warnings.catch_warnings(action="ignore"):  # The newer exporter needs another package.
        torch.onnx.export(
            *(module, inputs, buffer),  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            name, half = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model.SerializeToString()
