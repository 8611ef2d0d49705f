"""What the machine's variables and builds do to the runtime."""

import cv2
import onnxruntime
import pytest

from mavidh.inference import graph
from mavidh.inference.threads import cores


@pytest.mark.parametrize(
    ("value", "expected"),
    [("3", 3), ("2,1", 2), (" 4 , 2", 4), ("0", 64), ("", 64), ("-1", 64), ("many", 64), ("1.5", 64)],
)
def test_omp_num_threads_is_read_as_openmp_reads_it(value, expected, monkeypatch):
    monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: 64)
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert cores() == expected


@pytest.mark.parametrize(("gpu", "expected"), [(True, ["load", "open", "open"]), (False, ["open", "open"])])
def test_cuda_is_loaded_once_before_a_gpu_build_opens_a_graph(gpu, expected, monkeypatch):
    calls = []
    providers = ["CUDAExecutionProvider"] * gpu + ["CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: calls.append("load"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *given: calls.append("open"))
    graph._load_cuda.cache_clear()
    graph._open(b"", 1), graph._open(b"", 2)
    graph._load_cuda.cache_clear()
    assert calls == expected
