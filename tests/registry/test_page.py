import contextlib
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import SCRIPTS, cli, environment, free_port

import mavidh

PAGE = Path(__file__).parents[2] / "docs" / "serving.md"


@pytest.mark.slow
def test_the_commands_of_the_serving_page_work(new_project, tmp_path):
    """As they stand, but on a free port and the small demo."""
    script = "".join(re.findall(r"```bash\n(.*?)```", PAGE.read_text(), re.DOTALL))
    script = re.sub(r"mavidh (demo|run).*", rf"\g<0> {shlex.join(new_project[1:])}", script)
    command = ["bash", "-e", "-c", script.replace("5001", str(free_port()))]
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(command, env=environment(SCRIPTS), stdout=output, start_new_session=True)
    try:
        assert shell.wait(timeout=900) == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert re.findall(r'"model_version": "(\d)"', printed) == ["1", "2", "1"]
    assert "rolled back by" in printed

    again = cli("demo", *new_project[1:]).out
    assert "version 3 is now the champion" in again and "mavidh serve --model mavidh-demo" in again
    assert mavidh.load("mavidh-demo").version == "3"
