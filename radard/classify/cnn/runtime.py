"""onnxruntime, set up for a daemon: silent, on the caller's thread, and holding no spare memory."""

import os

# Official builds report to their maker unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from radard.stream import Floats

FATAL_ONLY = 4


class Network:
    def __init__(self, graph: bytes) -> None:
        """Raises ValueError if the graph is damaged."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = False
        options.log_severity_level = FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise ValueError("its network does not load") from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.input_shape = tuple(self._session.get_inputs()[0].shape[1:])
        self.outputs: int = self._session.get_outputs()[0].shape[1]

    def logits(self, features: Floats, duration_s: float, wavelength_m: float) -> Floats:
        given = (features[None], np.array([duration_s], np.float32), np.array([wavelength_m], np.float32))
        # A network that ignores the later ones has no input for them.
        logits: Floats = self._session.run(None, dict(zip(self._inputs, given, strict=False)))[0][0]
        return logits
