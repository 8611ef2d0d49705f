import copy
import re

import numpy as np
import pandas as pd
import pytest
import torch
from harness import cli
from torch._subclasses import FakeTensorMode

import mavidh
from mavidh.data.phantoms import draw_phantom
from mavidh.imaging.preprocess import resize
from mavidh.stages.student import distillation_films
from mavidh.tasks.scale import Scale
from mavidh.tracking.runs import Run
from mavidh.training.distillation.augmentation import blend_lungs
from mavidh.training.distillation.fit import Distillation
from mavidh.training.distillation.module import _loss
from mavidh.training.distillation.network import Student
from mavidh.training.extractors.backbone import Backbone

SMALL_STUDENT = (
    *("student=mobilenet", "student.network.model=mobilenetv3_small_050", "student.network.pretrained=false"),
    *("student.network.size=64", "student.network.width=16", "student.distillation.steps=20"),
)
TEACHER = ("extractor=resnet", "extractor.model=resnet10t", "extractor.size=64")


def test_a_student_learns_its_teachers_features_of_unseen_lungs():
    torch.manual_seed(0)
    phantoms = [draw_phantom(seed, severity=seed % 5 / 4, size=128) for seed in range(40)]
    layers = [[film.pixels * film.mask, film.mask * np.uint8(255)] for film in phantoms]
    views = torch.tensor(np.array([[resize(layer, 96) for layer in pair] for pair in layers]))
    teacher = Backbone(model="resnet10t", layers=[1, 2], size=64, options={"pretrained": False})
    channels = sum(teacher.network.feature_info.channels())
    student = Student(model="mobilenetv3_small_050", pretrained=False, size=96, width=32, channels=channels)

    @torch.no_grad()
    def error():
        unseen = views[30:] / 255
        wanted = teacher(*torch.nn.functional.interpolate(unseen, 64, mode="area").split(1, 1))
        return (student.eval()(*unseen.split(1, 1)) - wanted).square().mean() / wanted.var(0).mean()

    distillation = Distillation(steps=150, batch_size=8, learning_rate=1e-2)
    distillation.fit(student, teacher, views[:30], seed=0, accelerator="cpu", precision=None)
    assert error() < 1  # which the teacher's mean features would give


def test_distillation_depends_on_its_seed_alone_and_leaves_the_teacher_as_it_was():
    teacher = Backbone(model="resnet10t", layers=[2], size=64, options={"pretrained": False})
    start = Student(model="mobilenetv3_small_050", pretrained=False, size=64, width=8, channels=128)
    views, before = torch.randint(256, (6, 2, 64, 64), dtype=torch.uint8), teacher.weights_digest()

    def distil(seed):
        student, distillation = copy.deepcopy(start), Distillation(steps=3, batch_size=2, learning_rate=1e-2)
        distillation.fit(student, teacher, views, seed=seed, accelerator="cpu", precision="32-true")
        return student.weights_digest()

    assert distil(0) == distil(0) != distil(1)
    assert teacher.weights_digest() == before  # batch normalisation's statistics included


def test_a_training_step_keeps_every_tensor_on_its_device():
    """Fake tensors object to mixed devices as a GPU's would, and need no GPU."""
    with FakeTensorMode(allow_non_fake_inputs=True):
        films, masks = blend_lungs(*torch.rand(2, 4, 2, 64, 64, device="cuda").unbind())
        errors = torch.rand(4, 8, 4, 4, device="cuda")
        assert films.is_cuda and _loss(errors, masks).is_cuda
        with pytest.raises(RuntimeError, match="device"):
            _loss(errors, torch.rand(masks.shape))


@pytest.mark.parametrize(("least", "rated"), [(2, 0), (5, 1), (9, 2)])
def test_rated_patients_are_kept_from_the_student_unless_it_has_too_few_films(least, rated):
    films = pd.DataFrame({"patient": list("aabcde"), "digest": list("012345")})
    films.loc[0, "extent"] = 3
    chosen = distillation_films(films, [Scale.read("extent")], least=least)
    assert chosen["patient"].tolist() == [*"bcde", *"a" * rated]


def test_the_student_takes_the_teachers_place_and_is_trained_once(new_project, films, monkeypatch):
    def fit(*more):
        printed = cli("fit", *new_project, *TEACHER, "+extractor.options.pretrained=false", *more).out
        return Run(re.search(r"run (\w{32})", printed)[1])

    # Random weights would be another teacher each time.
    create = Backbone.__init__
    monkeypatch.setattr(Backbone, "__init__", lambda *a, **k: [torch.manual_seed(0), create(*a, **k)][1])
    first = fit(*SMALL_STUDENT)
    monkeypatch.delattr(Distillation, "fit")
    second = fit(*SMALL_STUDENT, "scorer=tree")
    graphs = [run.read("bundle/extractor.onnx") for run in (first, second)]
    assert graphs[0] == graphs[1] and b"joins" in graphs[0]
    assert mavidh.load(f"runs:/{first.id}").score(films[0]).status == "ok"


def test_an_extractor_without_feature_maps_is_refused_before_any_training(new_project, monkeypatch):
    monkeypatch.delattr("mavidh.stages.segmenter._train")
    assert "must be a timm model" in cli("fit", *new_project, *SMALL_STUDENT, "seed=7", status=2).err
