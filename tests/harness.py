"""Running mavidh and MLflow as users do."""

import base64
import contextlib
import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from omegaconf import OmegaConf

from mavidh.cli.main import main

CHECKOUT = Path(__file__).parents[1]
RELEASED_STORE = CHECKOUT / "tests/released/store-1.tar.xz"
SCRIPTS = Path(sys.executable).parent
CANDIDATE = "models:/mavidh-demo@candidate"
SMALL_DEMO = (
    "experiment=demo",
    "data.generate.training_patients=20",
    "data.generate.validation_patients=12",
    "segmenter.size=64",
    "cv.folds=3",
    "cv.repeats=1",
)
QUICK_EVALUATION = (
    "evaluation.controls=[]",
    "evaluation.resamples=100",
    "evaluation.timelines=0",
    "evaluation.steadiness=0",
)


@dataclass
class Result:
    status: int
    out: str
    err: str


def cli(*arguments, status=0):
    """`mavidh` in this process and folder, which spares each test the imports."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        result = Result(main([str(each) for each in arguments]), out.getvalue(), err.getvalue())
    assert result.status in (status if isinstance(status, tuple) else [status]), result
    return result


def run_of(result):
    """The last run that a command printed."""
    from mavidh.tracking.runs import Run

    return Run(re.findall(r"^run (\w{32})", result.out, re.MULTILINE)[-1])


def changed(settings, **values):
    """Settings with other values. Two underscores stand for a key's dot."""
    config = OmegaConf.create(settings.config)
    for key, value in values.items():
        OmegaConf.update(config, key.replace("__", "."), value, force_add=True)
    return type(settings).parse(OmegaConf.to_container(config))


def copy_checkout(folder):
    """What DVC needs of the checkout, with the demo made small."""
    for name in ("src", "conf"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / ".dvc").mkdir()
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(CHECKOUT / name, folder / name)
    demo = folder / "conf/experiment/demo.yaml"
    small = OmegaConf.merge(OmegaConf.load(demo), OmegaConf.from_dotlist(list(SMALL_DEMO[1:])))
    demo.write_text("# @package _global_\n" + OmegaConf.to_yaml(small))


def environment(scripts=SCRIPTS, **more):
    return os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"} | more


def without_network():
    """The start of a command that is to run in a network namespace with only loopback."""
    prefix = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    trial = subprocess.run(["env", *prefix, "true"], capture_output=True, text=True)
    if trial.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no network namespace: {trial.stderr}")
    return prefix


_given_ports = set()


def free_port():
    """Never the same twice, as an earlier caller may not have bound theirs yet."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if port in _given_ports:
        return free_port()
    _given_ports.add(port)
    return port


def wait_until(condition, process=None, seconds=300):
    """Fails at once if `process` ends first."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, f"{process.args} ended"
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.1)


@contextlib.contextmanager
def running(*command, env=None, **options):
    """The process, which is killed after the block with all that it started."""
    arguments = [*map(str, command)]
    with subprocess.Popen(arguments, env=env or environment(), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def server(*command, ready="/ping", port=None, **options):
    """Starts `command --port N` on loopback, and gives its URL once it answers."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    with running(*command, "--port", port, **options) as process:
        wait_until(lambda: _answers(url + ready), process)
        yield url


def model_server(uri):
    return server("mlflow", "models", "serve", "-m", uri, "--env-manager", "local")


def post_files(url, *files):
    return post_images(url, *(base64.b64encode(Path(file).read_bytes()).decode() for file in files))


def post_images(url, *images):
    body = {"dataframe_records": [{"image": image} for image in images]}
    response = requests.post(f"{url}/invocations", json=body, timeout=120)
    assert response.ok, response.text
    return response.json(parse_constant=_not_json)["predictions"]


def _not_json(constant):
    raise AssertionError(f"{constant} is not JSON")


def _answers(url):
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(url, timeout=60).ok
    return False
