"""From a torch network to ONNX."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import nn

INPUT_NAMES = ("features", "duration_s", "wavelength_m")
OPSET = 17


def to_onnx(network: nn.Module, *sample: torch.Tensor) -> bytes:
    """The graph takes one motion at a time, as in `sample`."""
    file, names = io.BytesIO(), INPUT_NAMES[: len(sample)]
    with warnings.catch_warnings():
        # The newer exporter needs another package and ten times as long.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Constant folding|Converting a tensor to a Python integer")
        torch.onnx.export(network.eval(), sample, file, input_names=names, opset_version=OPSET, dynamo=False)  # type: ignore[arg-type]
    model = onnx.load_from_string(file.getvalue())
    _halve_weights(model.graph)
    graph: bytes = model.SerializeToString()
    return graph


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Weights are stored at half precision. onnxruntime widens them once, as it loads."""
    for weights in graph.initializer:
        if len(weights.dims) > 1:
            name, half = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )
