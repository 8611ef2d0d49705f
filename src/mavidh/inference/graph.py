"""ONNX graphs, run by the one inference runtime."""

from collections.abc import Mapping
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
import onnxruntime

from mavidh.inference.threads import cores, crowded

_VNNI = (23, 28)  # OpenCV's numbers for AVX-512 VNNI and AVX-VNNI


class Graph:
    """Safe to call from several threads at once.

    A lone film gets every core. In a crowd each gets one, which is a third faster and gives the same answer.
    """

    def __init__(self, path: Path):
        self._model, self._cores, self._opening = path.read_bytes(), cores(), Lock()
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._inputs = {each.name: each.shape for each in self._session(self._cores).get_inputs()}

    @property
    def size(self) -> int:
        """The side of the square film that the graph takes."""
        return self._inputs["film"][-1]

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """The last output."""
        return self._session(1 if crowded() else self._cores).run(None, self.feed(inputs))[-1]

    def feed(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Those of `inputs` that the graph has a use for, in its type."""
        return {name: inputs[name].astype(np.float32, copy=False) for name in self._inputs}

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        with self._opening:
            if threads not in self._sessions:
                self._sessions[threads] = _open(self._model, threads)
            return self._sessions[threads]


def _open(model: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Graphs take turns, and one that spun while idle would take the cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Other processors overflow in int8 graphs, and give other scores. The remedy would slow these by half.
    if not any(map(cv2.checkHardwareSupport, _VNNI)):
        options.add_session_config_entry("session.x64quantprecision", "1")
    available = onnxruntime.get_available_providers()
    providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
    return onnxruntime.InferenceSession(model, options, providers)
