import json

import cv2
import numpy as np
import pytest
from harness import CANDIDATE, cli

from mavidh.data.phantoms import draw_phantom
from mavidh.inference.drift import REFERENCE, Distribution, Reference, independent_films


def moved(result):
    return {line.split("  ")[1] for line in result.out.splitlines() if line.startswith("MOVED")}


def test_unseen_films_of_the_same_kind_have_not_drifted(project):
    files = sorted(project.glob("outputs/phantoms/0-20-12/images/validation-*"))
    assert "Nothing moved" in cli("drift", *files, "--model", CANDIDATE).out


def test_sicker_patients_and_broken_files_are_reported(project, tmp_path):
    for seed in range(30):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), draw_phantom(seed, severity=1).pixels)
        (tmp_path / f"{seed}.dcm").touch()
    result = cli("drift", tmp_path, "--model", CANDIDATE, "--patients", 60, status=1)
    assert {"score", "extent", "refused", "feature axis 1"} <= moved(result)
    assert "30 refused: the file is empty" in result.out
    only_broken = cli("drift", *tmp_path.glob("*.dcm"), "--model", CANDIDATE, status=1)
    assert moved(only_broken) == {"refused"}


def test_the_reference_holds_no_identity(project, demo_run):
    text = demo_run.read(f"bundle/{REFERENCE}").decode()
    assert "training-" not in text and ".png" not in text
    assert {len(each["edges"]) for each in json.loads(text)["measures"].values()} == {19}


@pytest.mark.parametrize(("change", "lowest", "highest"), [(0, 0, 0.05), (1, 0.9, 1)])
def test_alarms_are_rare_without_a_change_though_a_patients_films_are_alike(change, lowest, highest):
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(80), 5)

    def cohort():
        return rng.normal(size=80)[patients] + rng.normal(0, 0.2, len(patients))

    def alarm():
        size = independent_films(patients)
        reference = Reference(400, size, 0, None, {"score": Distribution.of(cohort(), patients)})
        return any(
            each.moved for each in reference.compare([{"score": x} for x in cohort() + change], 400, size)
        )

    assert lowest <= np.mean([alarm() for _ in range(200)]) <= highest
