"""Keeping libraries' chatter out of the terminal. `MAVIDH_VERBOSE=1` lets it in."""

import logging
import os
import warnings


def quieten_libraries() -> None:
    # OpenMP's threads spin for milliseconds between tasks, which starves them when the cores are shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # it may hold a password
    if os.environ.get("MAVIDH_VERBOSE"):
        return
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
