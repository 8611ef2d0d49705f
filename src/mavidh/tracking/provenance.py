"""Who made a run, and with which code."""

import os
import subprocess
from functools import cache
from getpass import getuser
from pathlib import Path

#: Tags of a run.
USER = "mlflow.user"
VERSION = "mavidh.version"
CODE_HASH = "mavidh.code_hash"
COMMIT = "mlflow.source.git.commit"
UNCOMMITTED = "mavidh.uncommitted_changes"


def user_name() -> str:
    """The MLflow account comes first, because in a container everyone has the same login name."""
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getuser()
    except OSError:  # `docker run --user` may give a number that has no name
        return f"user {os.getuid()}"


@cache
def git_state(checkout: Path = Path(__file__).parents[3]) -> dict[str, str]:
    """The commit that this code runs from. Empty for an installed wheel, or where git cannot tell."""
    if not (checkout / ".git").exists():
        return {}
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        described = subprocess.run(describe, cwd=checkout, capture_output=True, text=True, check=True)
    except OSError, subprocess.CalledProcessError:
        return {}
    commit, _, dirty = described.stdout.strip().partition("-")
    return {COMMIT: commit, UNCOMMITTED: str(bool(dirty))}
