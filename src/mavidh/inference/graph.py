"""ONNX graphs, run by the one inference runtime."""

import os
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import onnxruntime


def cores() -> int:
    """The cores that this process may use. Launchers of parallel jobs lower it by `OMP_NUM_THREADS`."""
    return int(os.environ.get("OMP_NUM_THREADS") or cv2.getNumberOfCPUs())


class Graph:
    """Safe to call from several threads at once."""

    def __init__(self, path: Path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores()
        options.log_severity_level = 3
        # Graphs take turns, and one that spun while idle would take the cores from the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Processors without VNNI would overflow in int8 graphs, and give other scores.
        options.add_session_config_entry("session.x64quantprecision", "1")
        available = onnxruntime.get_available_providers()
        providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
        self._session = onnxruntime.InferenceSession(path, options, providers)
        self._inputs = {each.name: each.shape for each in self._session.get_inputs()}

    @property
    def size(self) -> int:
        """The side of the square film that the graph takes."""
        return self._inputs["film"][-1]

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """The last output."""
        return self._session.run(None, self.feed(inputs))[-1]

    def feed(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Those of `inputs` that the graph has a use for, in its type."""
        return {name: inputs[name].astype(np.float32, copy=False) for name in self._inputs}
