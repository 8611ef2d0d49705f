"""The package as users install it, far from the checkout."""

import base64
import contextlib
import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
import yaml
from harness import (
    CANDIDATE,
    CHECKOUT,
    QUICK_EVALUATION,
    SMALL_DEMO,
    environment,
    post_files,
    running,
    server,
    without_network,
)
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import mavidh
from mavidh.serving.locate import model_folder

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def requirements(*extras):
    """The names of all that an install with those extras brings, by the installed packages' metadata."""
    lines = PROJECT["dependencies"] + [
        line for each in extras for line in PROJECT["optional-dependencies"][each]
    ]
    pending, seen = [Requirement(line) for line in lines], set()
    while pending:
        needed = pending.pop()
        for extra in {"", *needed.extras}:
            if (key := (canonicalize_name(needed.name), extra)) not in seen:
                seen.add(key)
                further = map(Requirement, distribution(needed.name).requires or [])
                pending += [
                    each for each in further if not each.marker or each.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in seen}


def run(*command, cwd=None):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Venv:
    def __init__(self, folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        self.bin = folder / "bin"
        path = os.pathsep.join([str(self.bin), os.defpath, "/usr/sbin"])  # without the tests' own scripts
        self.variables = {
            name: value for name, value in environment(PATH=path).items() if name != "PYTHONPATH"
        }
        (self.packages,) = folder.glob("lib/*/site-packages")

    def borrow(self, names, folder):
        """Links to these packages alone, which spares gigabytes and still shows an undeclared import."""
        folder.mkdir()
        for top in {file.parts[0] for name in names for file in distribution(name).files} - {".."}:
            (folder / top).symlink_to(Path(sysconfig.get_path("purelib"), top))
        (self.packages / "borrowed.pth").write_text(str(folder))

    def run(self, *command, cwd=None, status=0):
        done = subprocess.run(
            [*map(str, command)], cwd=cwd, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def install(self, *requirements):
        pip = (sys.executable, "-m", "pip", "--python", self.bin / "python", "install", "--no-compile")
        self.run(*pip, "--constraint", CHECKOUT / "constraints.txt", *requirements)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the checkout as it is now, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).splitlines():
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Copy", cwd=folder
    )
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built as in the Dockerfile, from only what .dockerignore lets through."""
    context, built = tmp_path_factory.mktemp("context"), tmp_path_factory.mktemp("wheel")
    for line in (repository / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            (shutil.copytree if line.endswith("/") else shutil.copy)(
                repository / line[1:], context / line[1:]
            )
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", built, context)
    return next(built.iterdir())


def test_every_requirement_is_pinned_by_version_alone():
    pins = [Requirement(line) for line in (CHECKOUT / "constraints.txt").read_text().splitlines()]
    assert all(str(pin.specifier).startswith("==") and "+" not in str(pin.specifier) for pin in pins)
    direct = PROJECT["dependencies"] + [
        line for each in PROJECT["optional-dependencies"].values() for line in each
    ]
    for platform in ("linux", "darwin"):
        applied = [pin for pin in pins if not pin.marker or pin.marker.evaluate({"sys_platform": platform})]
        versions = {canonicalize_name(pin.name): str(pin.specifier)[2:] for pin in applied}
        assert len(versions) == len(applied)
        for needed in map(Requirement, direct):
            assert versions[canonicalize_name(needed.name)] in needed.specifier, needed


def test_pinning_again_keeps_the_pins_that_differ_by_platform(tmp_path):
    by_platform = ['cv==1; sys_platform == "darwin"', 'cv==2; sys_platform != "darwin"']
    (tmp_path / "constraints.txt").write_text("\n".join(["numpy==1", *by_platform]))
    (tmp_path / "pip").write_text("#!/bin/sh\nprintf '%s\\n' cv==2 mavidh==1 numpy==2")
    (tmp_path / "pip").chmod(0o755)
    run("make", "--file", CHECKOUT / "Makefile", "constraints", "BIN=.", cwd=tmp_path)
    assert (tmp_path / "constraints.txt").read_text().splitlines() == ["numpy==2", *by_platform]


def test_the_citation_and_the_changelog_are_of_this_version():
    assert yaml.safe_load((CHECKOUT / "CITATION.cff").read_text())["version"] == mavidh.__version__
    assert f"\n## {mavidh.__version__}\n" in (CHECKOUT / "CHANGELOG.md").read_text()


@pytest.mark.slow
def test_the_wheel_holds_the_source_and_the_configs_and_nothing_else(repository, wheel):
    files = run("git", "ls-files", "src", "conf", cwd=repository).splitlines()
    expected = {name.removeprefix("src/") if name.startswith("src/") else f"mavidh/{name}" for name in files}
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name for name in names if ".dist-info/" not in name} == expected > {"mavidh/py.typed"}
    assert f"mavidh-{mavidh.__version__}.dist-info/licenses/LICENSE" in names


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_with_an_option_of_the_users_own(
    source, repository, wheel, trained_project, tmp_path
):
    venv = Venv(tmp_path / "venv")
    venv.borrow(requirements("train"), tmp_path / "borrowed")
    url = f"git+file://localhost{repository}"  # pip 23.2 wants a host
    venv.install({"wheel": f"{wheel}[train]", "git": f"mavidh[train] @ {url}"}[source])
    assert venv.run("python", "-c", "import mavidh; print(mavidh.__file__)").stdout.startswith(str(tmp_path))
    assert venv.run("mavidh", "--version").stdout == f"mavidh {mavidh.__version__}\n"

    empty, own = tmp_path / "empty", tmp_path / "own"
    empty.mkdir()
    (own / "scorer").mkdir(parents=True)
    (own / "scorer/mine.yaml").write_text("defaults: [logistic, _self_]\nC: 0.4321\n")
    # Both install the same files, so only one need train its networks.
    cache = {"wheel": [], "git": [f"cache_dir={trained_project / 'outputs'}"]}[source]
    recipe = (*SMALL_DEMO[1:], *QUICK_EVALUATION, *cache, "--config-dir", own, "scorer=mine")
    demo = venv.run("mavidh", "demo", *recipe, cwd=empty)
    assert "now the champion" in demo.stdout and "severe.png" in demo.stdout and not demo.stderr
    assert any("0.4321" in config.read_text() for config in empty.glob("mlruns/**/config.json"))
    assert "MavidhSweeper" in venv.run("mavidh", "fit", "--info", "plugins", cwd=empty).stdout


@pytest.fixture(scope="module")
def standing_alone(trained_project, tmp_path_factory):
    """A copy of a version's folder, and a new environment with nothing but its requirements."""
    folder = tmp_path_factory.mktemp("alone")
    with contextlib.chdir(trained_project), model_folder(CANDIDATE) as model:
        shutil.copytree(model, folder / "model")
    venv = Venv(folder / "venv")
    venv.install("--requirement", folder / "model/requirements.txt")
    return folder / "model", venv


@pytest.mark.slow
def test_a_version_is_served_from_its_own_requirements_with_no_network(standing_alone, pipeline, films):
    model, venv = standing_alone
    assert not [found for name in ("mavidh*", "torch", "sklearn") for found in venv.packages.glob(name)]
    request = {"dataframe_records": [{"image": base64.b64encode(films[1].read_bytes()).decode()}]}
    (model.parent / "request.json").write_text(json.dumps(request))
    script = """
        mlflow models serve -m model --env-manager local --port 5001 >&2 &
        until curl --silent 127.0.0.1:5001/ping >&2; do kill -0 $! || exit; sleep 0.5; done
        curl --silent -H 'Content-Type: application/json' -d @request.json 127.0.0.1:5001/invocations >answer
    """
    with running(*without_network(), "sh", "-c", script, env=venv.variables, cwd=model.parent) as process:
        assert process.wait(600) == 0
    (answer,) = json.loads((model.parent / "answer").read_text())["predictions"]
    assert (answer["score"], answer["model_version"]) == (pytest.approx(pipeline.score(films[1]).score), "1")


@pytest.mark.slow
def test_the_base_install_scores_promotes_and_serves(
    standing_alone, wheel, project, pipeline, films, tmp_path
):
    model, venv = standing_alone
    venv.install(wheel)  # a version's requirements are some of the base install's, so few are left to add
    assert not [*venv.packages.glob("torch*"), *venv.packages.glob("sklearn")]
    expected = pytest.approx([pipeline.score(film).score for film in films], abs=1e-6)
    for name, folder in {CANDIDATE: project, model: tmp_path}.items():
        table = venv.run("mavidh", "score", *films, "--model", name, cwd=folder).stdout
        assert [float(row["score"]) for row in csv.DictReader(table.splitlines())] == expected
    with server("mavidh", "serve", "--model", CANDIDATE, env=venv.variables) as url:
        assert [record["score"] for record in post_files(url, *films)] == expected
    assert "would pass" in venv.run("mavidh", "promote", 1, "--model", "mavidh-demo", "--dry-run").stdout
    (other_site := tmp_path / "other-site").mkdir()
    venv.run("mavidh", "export", CANDIDATE, other_site / "model.zip")
    venv.run("mavidh", "import", "model.zip", cwd=other_site)
    assert "now the champion" in venv.run("mavidh", "promote", cwd=other_site).stdout
    assert "Spare runs: 0" in venv.run("mavidh", "clean", cwd=other_site).stdout
    for command, extra in {("run",): "`train`", ("score", films[0], "--engine=ray"): "`ray`"}.items():
        (line,) = venv.run("mavidh", *command, cwd=tmp_path, status=2).stderr.splitlines()
        assert extra in line
