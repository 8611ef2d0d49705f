import json
import os
import pickle

import numpy as np
import pytest
import timm
import torch
import torchxrayvision as xrv
from torch.nn import functional

from mavidh.errors import MavidhError
from mavidh.inference.graph import Graph
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task
from mavidh.training.export.network import write_extractor
from mavidh.training.extractors import densenet
from mavidh.training.extractors.backbone import Backbone
from mavidh.training.extractors.base import pool_zones
from mavidh.training.extractors.zones import ZoneStatistics
from mavidh.training.severity.fine_tuning.network import RatingNetwork
from mavidh.training.severity.model import Targets


def exported(extractor, folder):
    write_extractor(extractor, folder / "graph.onnx")
    return Graph(folder / "graph.onnx")


def rating_network(backbone, frozen=0):
    targets = Targets(Task(), ["extent"], [Scale.read("extent")])
    return RatingNetwork(backbone, targets, width=8, frozen=frozen, standardize=True, brightness=True)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """A whole pickled model, as torchxrayvision releases it, with scores on both sides of 0.5."""
    torch.manual_seed(0)
    model = xrv.models.DenseNet()
    model.classifier.weight.data *= 0.03
    model.classifier.bias.data.uniform_(-7, 0)
    path = tmp_path_factory.mktemp("xrv") / densenet.cached_weights().name
    torch.save(model, path, _use_new_zipfile_serialization=False)
    return path


def test_the_densenets_graph_equals_torchxrayvisions_forward_pass(weights, tmp_path):
    graph = exported(densenet.Pathologies(weights=str(weights)), tmp_path)
    theirs = xrv.models.DenseNet(weights="densenet121-res224-all", cache_dir=str(weights.parent))
    pixels = np.random.default_rng(0).integers(0, 256, (1, 1, 224, 224)).astype(np.float32)
    expected = theirs(torch.from_numpy(xrv.utils.normalize(pixels, 255))).detach().numpy()
    assert ((expected > 0.02) & (expected < 0.48)).any() and ((expected > 0.52) & (expected < 0.98)).any()
    np.testing.assert_allclose(graph(film=pixels / 255), expected, atol=1e-4)


def test_the_weights_are_downloaded_into_the_cache(weights, tmp_path, monkeypatch):
    monkeypatch.setattr(xrv.utils, "get_cache_dir", lambda: str(tmp_path / "cache"))
    monkeypatch.setitem(densenet.RELEASE, "weights_url", (tmp_path / "absent.pt").as_uri())
    with pytest.raises(MavidhError, match=f"as {tmp_path}/cache/absent.pt.*extractor.weights=FILE"):
        densenet.Pathologies()
    monkeypatch.setitem(densenet.RELEASE, "weights_url", weights.as_uri())
    assert (
        densenet.Pathologies().weights_digest() == densenet.Pathologies(weights=str(weights)).weights_digest()
    )


def test_a_weights_file_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save(MakesAFolder(), tmp_path / "weights.pt")
    with pytest.raises(MavidhError, match="does not hold the DenseNet's weights"):
        densenet.Pathologies(weights=str(tmp_path / "weights.pt"))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "make",
    [
        lambda: ZoneStatistics(size=60),
        *(
            lambda size=size: Backbone(
                model="resnet10t", layers=[2, 3], size=size, options={"pretrained": False}
            )
            for size in (100, 150, 180, 300)
        ),
        lambda: Backbone(model="resnet10t", layers=[1, 2], size=64, options={"pretrained": False}),
        lambda: Backbone(model="resnet10t", layers=[4], size=100, options={"pretrained": False}),
        lambda: Backbone(model="vit_tiny_patch16_224", layers=[1], size=64, options={"pretrained": False}),
    ],
)
def test_a_graph_equals_its_extractor(make, tmp_path):
    extractor = make()
    film, mask = torch.rand(2, 5, 1, extractor.size, extractor.size)
    features = exported(extractor, tmp_path)(film=film.numpy(), mask=mask.numpy())
    np.testing.assert_allclose(features, extractor(film, mask).detach(), atol=1e-4)


def test_an_extractor_that_mixes_a_batchs_films_is_refused(tmp_path):
    class Centred(ZoneStatistics):
        def forward(self, film, mask):
            return super().forward(film - film.mean(), mask)

    with pytest.raises(MavidhError, match="Centred mixes the films"):
        exported(Centred(size=24), tmp_path)


def test_zones_run_down_the_patients_right_lung_first_and_see_only_the_mask():
    maps = torch.tensor([[0.0, 3], [1, 4], [2, 5]]).repeat_interleave(4, 0).repeat_interleave(6, 1)
    mask = torch.ones(12, 12)
    maps[:, 5:7], mask[:, 5:7] = 99, 0
    assert pool_zones(maps[None, None], mask[None, None]).flatten().tolist() == pytest.approx(
        range(6), abs=0.01
    )


@pytest.mark.parametrize("side", [1, 7, 13, 19, 38, 120])
def test_zones_leave_out_what_is_beside_the_mask_at_any_size(side):
    mask = torch.zeros(1, 1, 100, 100)
    mask[..., :40] = 1
    maps = torch.ones(1, 1, side, side)
    maps[..., (side + 1) // 2 :] = 99
    right, left = pool_zones(maps, mask).view(2, 3)
    assert right.tolist() == pytest.approx([1] * 3, abs=0.15) and left.max() < 1


def test_a_mask_is_cut_into_whole_cells_where_they_fit():
    """Seven patches of 14 cover 98 pixels of 100, so the last two rows and columns are in no patch."""
    maps, mask = torch.rand(1, 2, 7, 7), torch.rand(1, 1, 100, 100)
    assert torch.equal(pool_zones(maps, mask), pool_zones(maps, functional.avg_pool2d(mask, 14)))


def test_a_transformers_model_is_exported_and_can_be_fine_tuned(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    Dinov2Model(Dinov2Config(hidden_size=32, num_hidden_layers=3, num_attention_heads=2)).save_pretrained(
        tmp_path
    )
    backbone = Backbone(model=str(tmp_path), layers=[2], size=56)
    assert write_extractor(backbone, tmp_path / "extractor.onnx") == 6 * 32

    next(backbone.parameters()).data += 1
    network = pickle.loads(pickle.dumps(rating_network(backbone, frozen=0.6)))  # as DDP does
    assert network.backbone.weights_digest() == backbone.weights_digest()
    sum(output.sum() for output in network(*torch.rand(2, 1, 1, 56, 56))).backward()
    learning = {
        name: weight.grad is not None for name, weight in network.named_parameters() if weight.requires_grad
    }
    assert all(learning.values())
    assert [f"layer.{block}." in "".join(learning) for block in range(3)] == [False, True, False]


def test_a_backbone_with_its_channels_last_gives_maps_like_any_other():
    options = {"pretrained": False, "embed_dim": 12, "depths": (1, 1, 1, 1)}
    backbone = Backbone(model="swin_tiny_patch4_window7_224", layers=[0, 1], size=64, options=options)
    film = torch.rand(1, 1, 64, 64)
    assert [layer.shape[1:] for layer in backbone.maps(film)] == [(12, 16, 16), (24, 8, 8)]
    assert rating_network(backbone)(film, film).ratings.shape == (1, 1)


def test_a_timm_transformer_in_a_folder_takes_any_size(tmp_path):
    timm.models._hub.save_for_hf(timm.create_model("test_vit"), tmp_path, safe_serialization=True)
    (maps,) = Backbone(model=f"local-dir:{tmp_path}", layers=[1], size=48).maps(torch.rand(1, 1, 48, 48))
    assert maps.shape[2:] == (3, 3)


def test_a_transformers_model_sees_grey_levels_as_its_image_processor_gives_them(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    Dinov2Model(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": 0.5, "image_std": [0.25] * 3})
    )
    backbone, seen = Backbone(model=str(tmp_path), layers=[1], size=28), []
    backbone.network.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    backbone.maps(torch.ones(1, 1, 28, 28))
    assert seen[0].unique().tolist() == [2]


def test_a_model_in_transformers_format_is_refused_with_the_name_to_use(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["Dinov2Model"]}))
    monkeypatch.setattr("timm.models._hub.download_from_hf", lambda *_, **__: tmp_path / "config.json")
    with pytest.raises(MavidhError, match=r"not in timm's format.*Name it as facebook/dinov2-small"):
        Backbone(model="hf-hub:facebook/dinov2-small", layers=[6], size=168)
