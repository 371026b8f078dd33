"""onnxruntime, set up for a daemon: silent, on the caller's thread, and holding no spare memory."""

import os

# Official builds report to their maker unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from radard.recognition.model import NetworkError
from radard.stream import Floats

FATAL_ONLY = 4


class OnnxNetwork:
    """Raises NetworkError. onnxruntime's own errors have no narrower base than Exception."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A model is one file. Otherwise, weights that it lacks would be looked for in the working folder.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        options.enable_cpu_mem_arena = False
        options.log_severity_level = FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:
            detail = str(error).strip().replace(f"{os.devnull}/", "")[-200:]
            raise NetworkError(
                "the network does not load; radard expects one ONNX file with its weights inside"
                f" (external_data=False in torch). onnxruntime says: {detail}"
            ) from error
        self._inputs = [given.name for given in self._session.get_inputs()]

    @property
    def signature(self) -> str:
        return " and ".join(f"{given.type} of shape {given.shape}" for given in self._session.get_inputs())

    def count_outputs(self, shape: tuple[int, ...]) -> int:
        """By a trial on features of this shape, since a graph need not declare its sizes."""
        try:
            answer = self.logits(np.zeros(shape, np.float32), 1.0, 0.01)
        except Exception as error:
            raise NetworkError(
                f"the network takes {self.signature or 'nothing'}; radard gives it float32 features of shape"
                f" {[1, *shape]} and, if it has more inputs, duration_s and wavelength_m of shape [1]"
            ) from error
        if np.ndim(answer) != 1 or answer.dtype.kind != "f":
            raise NetworkError(
                "the network's first output must hold a score for each class, with shape [1, classes]"
            )
        return len(answer)

    def logits(self, features: Floats, duration_s: float, wavelength_m: float) -> Floats:
        given = (features[None], np.array([duration_s], np.float32), np.array([wavelength_m], np.float32))
        # A network that ignores the later ones has no input for them.
        logits: Floats = self._session.run(None, dict(zip(self._inputs, given, strict=False)))[0][0]
        return logits
