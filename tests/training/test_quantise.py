import numpy as np
import onnx
import pytest
import torch
from harness import cli

import mavidh
from mavidh.data.mask_sets import load_v7
from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.reader import read_film
from mavidh.inference.features import EXTRACTOR, extractor_inputs
from mavidh.inference.graph import Graph
from mavidh.inference.lungs import SEGMENTER
from mavidh.tracking.runs import Run
from mavidh.training.export.int8 import Fidelity, quantise
from mavidh.training.export.network import write_extractor
from mavidh.training.extractors.backbone import Backbone


def compare_with_float(backbone, inputs, folder):
    """The int8 features' error, as a share of the float features' spread between films."""
    graphs = folder / "float.onnx", folder / "int8.onnx"
    write_extractor(backbone, graphs[0])
    quantise(*graphs, [Graph(graphs[0]).feed(film) for film in inputs[::2]])
    assert graphs[1].stat().st_size < graphs[0].stat().st_size / 2

    unseen = inputs[1::2]
    exact, rounded = (np.concatenate([graph(**film) for film in unseen]) for graph in map(Graph, graphs))
    batch = {name: np.concatenate([film[name] for film in unseen]) for name in ("film", "mask")}
    np.testing.assert_allclose(
        Graph(graphs[1])(**batch), rounded, atol=1e-5, err_msg="it depends on the batch"
    )
    return (rounded - exact).std() / (exact - exact.mean(0)).std()


# At 100 px the mask is pooled by a matrix product, which must not pass for a linear layer.
@pytest.mark.parametrize(
    ("model", "size"), [("vit_tiny_patch16_224", 64), ("resnet10t", 64), ("resnet10t", 100)]
)
def test_an_int8_graph_is_small_close_to_the_float_one_and_the_same_in_a_batch(model, size, tmp_path):
    torch.manual_seed(0)
    backbone = Backbone(model=model, layers=[2], size=size, options={"pretrained": False})
    phantoms = [draw_phantom(seed, severity=seed / 12) for seed in range(12)]
    inputs = [extractor_inputs(film.pixels, film.mask.astype(np.float32), size) for film in phantoms]
    assert 0 < compare_with_float(backbone, inputs, tmp_path) < 0.2


@pytest.mark.real_data
def test_dinov2_stays_close_in_int8_on_real_films(data_dir, tmp_path):
    """Trained transformers have outlying channels and tokens, which random weights lack."""
    backbone = Backbone(model="vit_small_patch14_dinov2.lvd142m", layers=[6], size=168)
    pictures = [read_film(file, size=512).pixels for file in sorted(load_v7(data_dir).films["file"])[::12]]
    inputs = [extractor_inputs(pixels, np.ones(pixels.shape, np.float32), 168) for pixels in pictures]
    assert 0 < compare_with_float(backbone, inputs, tmp_path) < 0.08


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
