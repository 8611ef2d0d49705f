"""Ray runs only in a network namespace with nothing but loopback, whatever it may try to reach."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from harness import CANDIDATE, cli, environment, free_port, running, wait_until, without_network

pytestmark = pytest.mark.slow

LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}
LISTEN = "0A"


@pytest.fixture
def archive(project, films, tmp_path):
    folder = tmp_path / "archive"
    folder.mkdir()
    for number in range(240):
        shutil.copy(films[number % 3], folder / f"{number:03}.png")
    shutil.copy(films[0], folder / os.fsdecode(b"caf\xe9.png"))
    (folder / "100-broken.png").write_text("not a picture")
    return Path(os.path.relpath(folder))


@contextmanager
def on_ray(*arguments, before=(), **variables):
    command = [
        *without_network(),
        *before,
        "mavidh",
        "score",
        *arguments,
        "--model",
        CANDIDATE,
        "--engine",
        "ray",
    ]
    variables = environment(OMP_NUM_THREADS="2", RAY_USAGE_STATS_ENABLED="0", **variables)
    with running(*command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        yield process


def started_by(process):
    commands = {}
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            commands[child] = " ".join(child.cmdline())
    return commands


def listening_addresses(process):
    """Of the process's whole namespace."""
    tables = Path(f"/proc/{process.pid}/net").glob("tcp*")
    sockets = [line.split() for table in tables for line in table.read_text().splitlines()]
    return {each[1].partition(":")[0] for each in sockets if each[3] == LISTEN}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_ray_writes_what_one_machine_does_though_a_worker_is_killed(archive, tmp_path):
    expected, table = tmp_path / "local.csv", tmp_path / "ray.csv"
    cli("score", archive, "--model", CANDIDATE, "--output", expected, "--masks", tmp_path / "local", status=1)
    begun = expected.read_text().splitlines(keepends=True)[:4]
    table.write_text("".join(begun)[:-9])
    (tmp_path / "ray").mkdir()
    resumed = dict.fromkeys(["000.png.png", "001.png.png"], b"not written again")
    for name, content in resumed.items():
        (tmp_path / "ray" / name).write_bytes(content)

    with on_ray(archive, "--output", table, "--resume", "--masks", tmp_path / "ray") as process:
        wait_until(lambda: len([*(tmp_path / "ray").iterdir()]) > len(resumed), process)
        children = started_by(process)
        workers = [child for child, command in children.items() if command.startswith("ray::MapWorker")]
        assert workers
        for worker in workers:
            worker.kill()
        assert len(table.read_text().splitlines()) < 200, "the work was over too soon"
        assert set() < listening_addresses(process) <= LOOPBACK
        assert not any("dashboard.py" in command for command in children.values())
        assert (process.communicate(timeout=600)[1].splitlines()[-1], process.returncode) == (
            "241 scored, 1 refused",
            1,
        )
    assert table.read_text() == expected.read_text()
    assert contents(tmp_path / "ray") == contents(tmp_path / "local") | resumed
    assert not [child for child in psutil.wait_procs(children, timeout=60)[1] if child.status() != "zombie"]


def test_ray_keeps_a_tables_columns_and_draws_the_same_pictures(project, films, tmp_path):
    table = tmp_path / "ward.csv"
    table.write_text(f"file,patient\n{films[0]},007\n,008\ngone.png,009\n{films[2]},010\n{films[0]},011\n")

    def outputs(engine):
        names = {"--output": "csv", "--report": "html", "--explain": "pictures"}
        return [part for option, end in names.items() for part in (option, tmp_path / f"{engine}.{end}")]

    cli("score", table, "--model", CANDIDATE, *outputs("local"), status=1)
    with on_ray(table, *outputs("ray")) as process:
        assert process.communicate(timeout=600)[1].splitlines()[-1] == "3 scored, 2 refused"
    for end in ("csv", "html"):
        assert (tmp_path / f"ray.{end}").read_text() == (tmp_path / f"local.{end}").read_text()
    local, ray = (sorted((tmp_path / f"{name}.pictures").rglob("*.png")) for name in ("local", "ray"))
    assert len(ray) == 2 and [*map(Path.read_bytes, ray)] == [*map(Path.read_bytes, local)]


def test_a_workers_error_on_a_running_cluster_has_no_traceback(project, films, tmp_path):
    (tmp_path / "masks" / f"{films[2].name}.png").mkdir(parents=True)
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # or `ray start` asks which cloud this is
    port = free_port()
    start = f"ray start --head --port {port} --num-cpus 1 --include-dashboard false --disable-usage-stats"
    cluster = ["sh", "-c", f'(ray get-auth-token --generate && {start}) >/dev/null 2>&1 && exec "$@"', "sh"]
    arguments = [*films, "--masks", tmp_path / "masks", "--output", tmp_path / "scores.csv"]
    on_loopback = {"RAY_ADDRESS": f"127.0.0.1:{port}", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with on_ray(*arguments, before=cluster, HOME=str(tmp_path), **on_loopback) as process:
        process.wait(timeout=600)
        printed = os.read(process.stderr.fileno(), 10_000).decode()
    assert process.returncode == 2 and "Is a directory" in printed.splitlines()[-1]
    assert "Traceback" not in printed
    assert (tmp_path / "scores.csv").read_text().count(",ok,") == 2
