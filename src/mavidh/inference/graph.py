"""ONNX graphs, run by the one inference runtime."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
import onnxruntime

from mavidh.inference.threads import cores, crowded

_VNNI = (23, 28)  # OpenCV's numbers for AVX-512 VNNI and AVX-VNNI
_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# TF32 would round as a CPU does not, and an exhaustive search is repeated for each size of batch.
_GPU_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
_BATCH = {_GPU: 16, _CPU: 1}  # one film fills a core


class Graph:
    """Safe to call from several threads at once.

    A single film runs on all cores. Films that are scored at the same time run on one core each, which is a
    third faster and gives the same answer.
    """

    def __init__(self, path: Path):
        self._model, self._cores, self._opening = path.read_bytes(), cores(), Lock()
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._inputs = {each.name: each.shape for each in self._session(self._cores).get_inputs()}

    @property
    def size(self) -> int:
        """The side of the square film that the graph takes."""
        return self._inputs["film"][-1]

    @property
    def batch(self) -> int:
        """How many films are best given in one call."""
        fixed = isinstance(self._inputs["film"][0], int)
        return 1 if fixed else _BATCH[self._session(self._cores).get_providers()[0]]

    def in_batches(self, films: Sequence[Mapping[str, np.ndarray]]) -> Iterator[np.ndarray]:
        """The output for each film's inputs."""
        for start in range(0, len(films), batch := self.batch):
            part = films[start : start + batch]
            yield from self(**{name: np.concatenate([film[name] for film in part]) for name in self._inputs})

    def __call__(self, **inputs: np.ndarray) -> np.ndarray:
        """The last output."""
        return self.outputs(inputs)[-1]

    def outputs(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self._session(1 if crowded(self._cores) else self._cores).run(None, self.feed(inputs))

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
    gpu = [(_GPU, _GPU_OPTIONS)] if _GPU in onnxruntime.get_available_providers() else []
    if gpu:
        _load_cuda()
    return onnxruntime.InferenceSession(model, options, [*gpu, _CPU])


@cache
def _load_cuda() -> None:
    """pip puts CUDA and cuDNN where the loader does not look, and the graphs would fall back to the CPU."""
    onnxruntime.preload_dlls()
