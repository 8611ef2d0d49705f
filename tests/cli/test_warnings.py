import io
import subprocess
import sys
import warnings

import numpy as np
import pydicom
import pytest
from harness import cli
from PIL import Image

from mavidh.cli.quiet import quieten_libraries


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Runs a function as a command would, and gives the lines that the user sees."""
    monkeypatch.delenv("MAVIDH_VERBOSE", raising=False)

    def seen(work):
        with warnings.catch_warnings(action="always"):
            quieten_libraries()
            work()
        return capsys.readouterr().err.splitlines()

    return seen


def test_a_failure_to_converge_is_one_line_however_many_folds_have_it(new_project):
    (line,) = cli("fit", *new_project, "++scorer.max_iter=1").err.splitlines()
    assert line.startswith("mavidh: warning:") and "converge" in line and len(line) < 200


def test_a_sound_fit_warns_of_nothing(new_project):
    assert cli("fit", *new_project, "scorer=head").err == ""


def test_numerical_warnings_and_the_users_own_are_shown_once(terminal):
    def work():
        for fold in range(3):
            np.log(np.zeros(2))
            warnings.warn(f"fold {fold} has one class\n\nAt length.", stacklevel=2)

    assert terminal(work) == [
        "mavidh: warning: divide by zero encountered in log",
        "mavidh: warning: fold 0 has one class",
    ]


def test_a_librarys_chatter_is_hidden(terminal, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 60)
    Image.new("L", (10, 10)).save(file := io.BytesIO(), "PNG")
    with pytest.warns(RuntimeWarning):
        Image.open(file)
    assert terminal(lambda: Image.open(file)) == []
    assert terminal(lambda: warnings.warn("going away", FutureWarning, stacklevel=1)) == []


def test_pydicoms_warnings_are_hidden_since_they_quote_headers(terminal):
    def work():
        pydicom.Dataset().Modality = "Doe^Jane"

    with pytest.warns(UserWarning, match="Doe"):
        work()
    assert terminal(work) == []


def test_torchxrayvision_does_not_switch_warnings_off():
    program = "import warnings, mavidh.training.extractors.densenet; warnings.warn('heard')"
    assert "heard" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
