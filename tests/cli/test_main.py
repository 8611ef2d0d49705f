import subprocess
import sys

import pytest
from harness import cli
from hydra.core.override_parser.overrides_parser import OverridesParser

import mavidh
from mavidh.cli import training
from mavidh.cli.hydra_app import _for_hydra
from mavidh.cli.main import COMMANDS, HYDRA
from mavidh.text_table import align


def test_the_help_lists_every_command_and_imports_none():
    code = "import sys; from mavidh.cli.main import main; main(['-h']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert not {"numpy", "tabulate", "mavidh.cli.training", "mavidh.cli.score"} & set(done.stderr.split())


def test_the_version():
    assert cli("--version").out == f"mavidh {mavidh.__version__}\n"


@pytest.mark.parametrize("flag", ["-h", "--help"])
@pytest.mark.parametrize("name", [name for name, (module, _) in COMMANDS.items() if module != HYDRA])
def test_a_command_has_help(name, flag):
    assert cli(name, flag).out.startswith(f"Usage: mavidh {name} ")


def test_hydra_gets_its_arguments_untouched(monkeypatch):
    given = []
    monkeypatch.setattr(training, "main", lambda *call: given.append(call) or 7)
    arguments = ["a=1", "-m", "--help", "--", "-h", "--version", "~screen", "--config-dir", "x y"]
    cli("train-segmenter", *arguments, status=7)
    assert given == [("train-segmenter", arguments)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "command (see `mavidh --help`)"),
        (["--bogus"], "--bogus"),
        (["score"], "PATH"),
        (["score", "a.png", "--output"], "--output"),
        (["score", "a.png", "--resume", "b.png"], "--resume needs --output (see `mavidh score --help`)"),
        (["score", "a.png", "--engine", "spark"], "spark"),
        (["serve", "-p", "high"], "high"),
        (["stage"], "train-segmenter"),
        (["models", "surplus"], "surplus"),
        (["download", "datadir=x"], "unknown setting datadir"),
        (["promote", "1", "--dry-run", "2"], "give one version"),
    ],
)
def test_a_mistake_in_usage_gets_one_line(arguments, cause):
    (line,) = cli(*arguments, status=2).err.splitlines()
    assert line.startswith("mavidh: ") and cause in line


def test_a_sweep_can_vary_a_path(monkeypatch):
    monkeypatch.setattr("argparse.ArgumentParser._check_help", lambda *_: None)  # as `run_with_hydra` does
    tables = "data.csv=a.csv,new (2).csv"
    assert _for_hydra([tables], "fit")[0] == "data.csv='a.csv,new (2).csv'"
    assert _for_hydra([tables, "-m"], "fit")[0] == "data.csv=a.csv,'new (2).csv'"
    assert _for_hydra(["task=own.yaml,brixia", "-m"], "fit")[0] == "task.scale=own.yaml,brixia"


@pytest.mark.parametrize("path", ["St Mary's (ü).csv", "ends in \\", r"a\'b.csv"])
def test_a_path_reaches_hydra_as_it_was_typed(path, monkeypatch):
    monkeypatch.setattr("argparse.ArgumentParser._check_help", lambda *_: None)
    override = _for_hydra([f"data.csv={path}"], "fit")[0]
    assert OverridesParser.create().parse_override(override).value() == path


def test_a_table_leaves_text_as_it_is():
    rows = [["", "007", "1e10", "x"], ["", "0.500", "12345e67", ""]]
    assert align(rows) == "  007    1e10      x\n  0.500  12345e67"
    assert align([]) == ""
