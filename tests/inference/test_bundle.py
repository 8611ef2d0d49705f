import json

import pytest

import mavidh
from mavidh.inference.bundle import BundleError


@pytest.fixture
def bundle(project, demo_run, tmp_path):
    return demo_run.download("bundle", tmp_path)


def test_a_damaged_file_is_an_error(bundle):
    graph = bundle / "scorer.onnx"
    graph.write_bytes(graph.read_bytes()[:-1] + b"?")
    with pytest.raises(BundleError, match=r"scorer\.onnx is damaged"):
        mavidh.load(bundle)


def test_a_missing_file_is_an_error(bundle):
    (bundle / "segmenter.onnx").unlink()
    with pytest.raises(BundleError, match=r"segmenter\.onnx"):
        mavidh.load(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    manifest = bundle / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(BundleError, match="upgrade mavidh"):
        mavidh.load(bundle)
