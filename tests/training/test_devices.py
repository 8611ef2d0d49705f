"""Training on devices that the tests do not have."""

from functools import cache, partial
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml
from harness import CHECKOUT
from hydra.utils import instantiate
from omegaconf import OmegaConf
from pytorch_lightning import LightningDataModule, LightningModule, Trainer
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader, TensorDataset

from mavidh.data.phantoms import draw_phantom
from mavidh.tasks.scale import Scale
from mavidh.tasks.task import Task
from mavidh.training import precision
from mavidh.training.extractors.backbone import Backbone
from mavidh.training.optimizer import one_cycle_adamw
from mavidh.training.resample import average_to, sample_with_border
from mavidh.training.screen.datamodule import DRAWN_AT
from mavidh.training.screen.fit import fit_screen
from mavidh.training.severity.model import Targets
from mavidh.training.severity.neural_head.classifier import NeuralHead
from mavidh.training.trainer import train

# The CPU's choice of kernel for attention. MPS makes its own.
CHOSEN_BY_DEVICE = {f"_scaled_dot_product_flash_attention_for_cpu{part}" for part in ("", "_backward")}

build = partial(instantiate, _convert_="all")


@cache
def kernels():
    """The backends of each operation, from torch's own table."""
    table = files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = {
        entry["func"].partition("(")[0]: entry for entry in yaml.load(table.read_text(), yaml.CSafeLoader)
    }

    def backends(entry):
        own = {name for names in entry.get("dispatch", {}) for name in names.split(", ")}
        if delegate := entry.get("structured_delegate"):
            return own | backends(entries[delegate])
        return own or {"Composite"}

    return {name: backends(entry) for name, entry in entries.items()}


class LikeMps(TorchDispatchMode):
    """Notes what MPS would refuse: operations with no kernel there, and kernels' known limits."""

    def __init__(self):
        super().__init__()
        self.seen, self.refused = set(), set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        name = operation.__name__.removesuffix(".default")
        self.seen.add(name)
        backends = kernels().get(name, {"Composite"})
        if name not in CHOSEN_BY_DEVICE and not any(
            b == "MPS" or b.startswith("Composite") for b in backends
        ):
            self.refused.add(f"{name} has no kernel")
        if any(getattr(leaf, "dtype", None) == torch.float64 for leaf in tree_leaves(result)):
            self.refused.add(f"{name} gives float64")
        if "adaptive_avg_pool2d" in name and np.remainder(arguments[0].shape[-2:], result.shape[-2:]).any():
            self.refused.add(f"{name} of sizes that do not divide")
        if name == "grid_sampler_2d" and arguments[3] == 1:
            self.refused.add(f"{name} with border padding")
        if name == "native_batch_norm_backward" and not arguments[1].is_contiguous():
            self.refused.add(f"{name} of channels-last input")
        return result


@pytest.fixture
def mps(monkeypatch):
    monkeypatch.setattr(precision, "_CHANNELS_FIRST", ("cpu",))
    return LikeMps()


def option(group, name):
    settings = OmegaConf.load(CHECKOUT / "conf" / group / f"{name}.yaml")
    return OmegaConf.merge(*(option(group, base) for base in settings.pop("defaults", [])), settings)


def test_the_stand_in_refuses_what_mps_does(mps):
    films = torch.rand(2, 3, 8, 8, requires_grad=True)
    with mps:
        functional.adaptive_avg_pool2d(films, 3)
        functional.grid_sample(films, torch.zeros(2, 1, 1, 2), padding_mode="border", align_corners=False)
        torch.nn.BatchNorm2d(3)(films.contiguous(memory_format=torch.channels_last)).sum().backward()
        functional.pdist(torch.eye(2))
        films.double()
    refused = {reason.split()[0] for reason in mps.refused}
    assert refused >= {
        "_adaptive_avg_pool2d",
        "grid_sampler_2d",
        "native_batch_norm_backward",
        "_pdist_forward",
        "_to_copy",
    }


@pytest.mark.parametrize("name", ["slim", "tiny", "fine"])
def test_mps_can_train_the_segmenter_at_each_size_that_it_grows_through(name, mps):
    settings = option("segmenter", name)
    settings.module.network.pretrained = False
    layers = torch.randint(256, (2, 2, 1, settings.size, settings.size), dtype=torch.uint8)
    batches, segmenter = DataLoader(TensorDataset(*layers), 2), build(settings.module)
    trainer = Trainer(accelerator="cpu", max_epochs=4, logger=False, enable_checkpointing=False)
    with mps:
        trainer.fit(segmenter, batches, batches)
    assert {"convolution_backward", "_fused_adamw_", "grid_sampler_2d"} <= mps.seen
    assert not mps.refused


@pytest.mark.parametrize(("extractor", "size"), [("backbone", 192), ("resnet", 200)])
def test_mps_can_distil_a_student(extractor, size, mps):
    settings, chosen = option("student", "mobilenet"), option("extractor", extractor)
    teacher = Backbone(
        model=chosen.model, layers=chosen.layers, size=chosen.size, options={"pretrained": False}
    )
    channels = sum(teacher.network.feature_info.channels())
    student = build(settings.network, pretrained=False, size=size, channels=channels)
    views = torch.randint(256, (2, 2, size, size), dtype=torch.uint8)
    with mps:
        distillation = build(settings.distillation, steps=2, batch_size=2)
        distillation.fit(student, teacher, views, seed=0, accelerator="cpu", precision="32-true")
    assert {"convolution_backward", "_fused_adamw_", "grid_sampler_2d"} <= mps.seen
    assert not mps.refused


@pytest.mark.parametrize("name", ["vit", "resnet"])
def test_mps_can_fine_tune_a_network(name, mps):
    settings, targets = option("network", name), Targets(Task(), ["extent"], [Scale.read("extent")])
    settings.module.augment.swap = 0.5
    settings.backbone.options = {"pretrained": False}
    backbone = instantiate(settings.backbone)
    network = instantiate(settings.layers, _partial_=True)(backbone, targets)
    module = instantiate(settings.module, _partial_=True)(network, targets)
    layers = torch.randint(256, (2, 3, 192, 192), dtype=torch.uint8)
    batches = DataLoader(TensorDataset(layers, torch.tensor([True, False]), torch.rand(2, 1)), 2)
    with mps:
        Trainer(accelerator="cpu", max_epochs=2, logger=False, enable_checkpointing=False).fit(
            module, batches, batches
        )
    assert {"convolution_backward", "_fused_adamw_", "grid_sampler_2d"} <= mps.seen
    assert not mps.refused


def test_mps_can_train_the_screen(mps):
    network, film = option("screen", "default").network, draw_phantom(0, severity=0.5, size=DRAWN_AT).pixels
    with mps:
        fit_screen(
            [film] * 5,
            refuse_phantoms=True,
            size=network.size,
            channels=network.channels,
            steps=4,
            seed=0,
            accelerator="cpu",
        )
    assert {"convolution_backward", "_fused_adamw_"} <= mps.seen
    assert not mps.refused


@pytest.mark.parametrize("shape", [(192, 192), (128, 128), (160, 100), (4, 7)])
def test_the_replacements_equal_torchs_operations(shape):
    pictures, grid = torch.rand(2, 3, *shape), torch.rand(2, 9, 9, 2) * 3 - 1.5
    torch.testing.assert_close(average_to(pictures, 6), functional.adaptive_avg_pool2d(pictures, 6))
    expected = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    torch.testing.assert_close(sample_with_border(pictures, grid), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("present", "accelerator", "cpu_has_bfloat16", "expected"),
    [
        ("cuda", "auto", False, "16-mixed"),
        ("cuda", "gpu", False, "16-mixed"),
        ("cuda", "cuda", True, "16-mixed"),
        ("cuda", "cpu", False, "32-true"),
        ("cuda", "cpu", True, "bf16-mixed"),
        ("mps", "auto", True, "32-true"),
        ("mps", "mps", True, "32-true"),
        (None, "auto", True, "bf16-mixed"),
        (None, "auto", False, "32-true"),
    ],
)
def test_precision_is_that_of_the_device_that_trains(
    present, accelerator, cpu_has_bfloat16, expected, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present == "cuda")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: present == "mps")
    monkeypatch.setattr(precision, "_cpu_has_bfloat16", lambda: cpu_has_bfloat16)
    assert precision.fastest_precision(accelerator) == expected


def test_the_neural_head_is_the_same_inside_a_slurm_job(monkeypatch):
    findings = np.random.default_rng(0).normal(size=(20, 3))

    def scores():
        head = NeuralHead(hidden=4, steps=5, learning_rate=0.1, weight_decay=0, seed=0)
        return head.fit(findings, (findings[:, 0] > 0).astype(int)).predict_proba(findings)

    outside = scores()
    job = {"NTASKS": "4", "JOB_NAME": "sweep", "JOB_ID": "7", "PROCID": "0", "LOCALID": "0", "NODEID": "0"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    np.testing.assert_array_equal(scores(), outside)


def test_ten_steps_train_with_clipped_gradients_in_mixed_precision():
    class Line(LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def training_step(self, batch):
            return self.layer(batch[0]).square().mean()

        def configure_optimizers(self):
            return one_cycle_adamw(self, self.trainer, learning_rate=0.1, weight_decay=0, warmup=0.1)

    module = Line()
    before = module.layer.weight.item()
    data = LightningDataModule.from_datasets(TensorDataset(torch.ones(10, 1)))
    options = {"accelerator": "cpu", "precision": "bf16-mixed", "gradient_clip_val": 1.0}
    train(module, data, title="", seed=0, options=options)
    assert module.layer.weight.item() != before


def test_work_outside_lightning_takes_the_chosen_gpu():
    assert precision.fastest_device("cuda", [1]) == torch.device("cuda:1")
