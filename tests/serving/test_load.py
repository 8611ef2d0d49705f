"""Short forms of the server's benchmarks, each of which fails by itself on what it measures."""

import os
import subprocess
import sys

import pytest
from harness import CANDIDATE, CHECKOUT, environment

pytestmark = pytest.mark.slow


def benchmark(name, *arguments):
    path = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    done = subprocess.run(command, env=environment(PYTHONPATH=path), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_short_soak_loses_no_answer(registry):
    printed = benchmark("soak", "mavidh-demo", "--seconds", "25")
    assert "right answers" in printed and "stalled uploads ended" in printed


def test_twelve_clients_at_the_limits_fit_in_memory(project):
    assert "12 clients" in benchmark("crowd", CANDIDATE, "--turns", "1")
