import numpy as np
import onnx
import pytest
import torch
from harness import cli

import mavidh
from mavidh.data.phantoms import draw_phantom
from mavidh.inference.features import EXTRACTOR, extractor_inputs
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import SEGMENTER
from mavidh.tracking.runs import Run
from mavidh.training.export.int8 import Fidelity, quantise
from mavidh.training.export.network import write_extractor
from mavidh.training.extractors.backbone import Backbone


@pytest.mark.parametrize("model", ["vit_tiny_patch16_224", "resnet10t"])
def test_an_int8_graph_is_small_and_close_to_the_float_one(model, tmp_path):
    torch.manual_seed(0)
    backbone = Backbone(model=model, layers=[2], size=64, options={"pretrained": False})
    graphs = tmp_path / "float.onnx", tmp_path / "int8.onnx"
    write_extractor(backbone, graphs[0])
    phantoms = [draw_phantom(seed, severity=seed / 12) for seed in range(12)]
    inputs = [extractor_inputs(each.pixels, each.mask.astype(np.float32), 64) for each in phantoms]
    quantise(*graphs, [Graph(graphs[0]).feed(each) for each in inputs[::2]])
    exact, rounded = (np.array([graph(**each) for each in inputs[1::2]]) for graph in map(Graph, graphs))
    assert 0 < (rounded - exact).std() < 0.2 * (exact - exact.mean(0)).std()
    assert graphs[1].stat().st_size < graphs[0].stat().st_size / 2


def test_each_limit_decides():
    scores = np.linspace(0.1, 0.9, 50)
    assert Fidelity.of(-0.002, scores, scores + 0.019).holds
    assert not Fidelity.of(-0.004, scores, scores).holds
    assert not Fidelity.of(0, scores, scores + 0.021).holds
    assert not Fidelity.of(0, scores / 100, scores[::-1] / 100).holds
    assert not Fidelity.of(0, scores, np.append(scores[1:], np.nan)).holds  # a film is newly refused


@pytest.mark.parametrize("holds", [True, False])
def test_a_bundle_keeps_int8_only_where_it_holds(holds, new_project, monkeypatch, pipeline, films):
    # Either way the zone statistics stay float: in int8 they are NaN.
    monkeypatch.setattr(Fidelity, "holds", property(lambda self: holds and np.isfinite(self.score_gap)))
    run = Run(cli("fit", *new_project, "int8=true").out.partition("run ")[2][:32])
    model, stored = mavidh.load(f"runs:/{run.id}"), onnx.load_from_string(run.read(f"bundle/{SEGMENTER}"))
    assert any(node.op_type == "QuantizeLinear" for node in stored.graph.node) == holds
    assert run.metrics["int8/segmenter_kept"] == holds and run.metrics["int8/segmenter_score_gap"] > 0
    assert model.manifest.int8 == holds
    assert model.manifest.files[EXTRACTOR] == pipeline.manifest.files[EXTRACTOR]
    assert model.score(films[2]).score == pytest.approx(pipeline.score(films[2]).score, abs=0.05)
