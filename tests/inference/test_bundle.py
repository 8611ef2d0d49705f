import json
import pkgutil
import subprocess
import sys

import pytest
from harness import CANDIDATE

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


def test_an_edited_manifest_is_an_error(bundle):
    manifest = bundle / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"threshold": 0.123}))
    with pytest.raises(BundleError, match="checksum"):
        mavidh.load(bundle)


@pytest.mark.parametrize(
    ("function", "drift", "step"),
    [
        ("lungs.segmenter_input", lambda pixels: 255 - pixels, "lung probabilities"),
        ("features.isolate", lambda found: ({"": [*found[0].values()][-1] + 1}, found[1]), "picture"),
        ("pipeline.read_lungs", lambda found: (found[0] * 1.1, found[1]), "features"),
        ("head.Head.answers", lambda found: (abs(found[0] - 0.02), found[1]), "score"),
    ],
)
def test_drifted_code_is_an_error(bundle, monkeypatch, function, drift, step):
    original = pkgutil.resolve_name(f"mavidh.inference.{function}")
    monkeypatch.setattr(f"mavidh.inference.{function}", lambda *arguments: drift(original(*arguments)))
    with pytest.raises(BundleError, match=f"known answer .*{step}"):
        mavidh.load(bundle)


def test_a_local_model_loads_without_mlflow_and_in_silence(project, demo_run, films):
    program = f"""
import sys, mavidh
for uri in ({CANDIDATE!r}, "models:/mavidh-demo/1", "runs:/{demo_run.id}"):
    assert mavidh.load(uri).score({str(films[0])!r}).status == "ok"
assert "mlflow" not in sys.modules"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
