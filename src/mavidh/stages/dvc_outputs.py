"""What the folders that DVC tracks hold, beside a run's artifacts."""

import hashlib
import json
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from filelock import FileLock

from mavidh.evaluation.tables import parse_table
from mavidh.stages.cache import build_once, damage, hashes_of
from mavidh.training.severity.feature_store import LOCK

_copy = partial(shutil.copytree, copy_function=shutil.copyfile, dirs_exist_ok=True)  # DVC's may be read-only


def keep_cached(cache: Path, output: Path, *folders: Path) -> None:
    """Copy folders of the cache into a stage's output, so that `dvc push` takes them along."""
    for folder in folders:
        kept = output / "cache" / folder.relative_to(cache)
        _copy(folder, kept, ignore=shutil.ignore_patterns(LOCK, "partial.*"))
        if hashes_of(folder).exists():
            shutil.copyfile(hashes_of(folder), hashes_of(kept))


def restore_cached(cache: Path, output: Path) -> list[Path]:
    """Give the cache the output's sound folders that it lacks. Returns all, as they lie in `output`."""
    folders = sorted(output.glob("cache/*/*/"))
    for folder in folders:
        cached = cache / folder.parent.name / folder.name
        if not hashes_of(folder).exists():  # a feature store, which checks each shard as it reads it
            with FileLock(cached / LOCK):
                for shard in folder.glob("*.npz"):
                    if not (cached / shard.name).exists():
                        shutil.copyfile(shard, cached / shard.name)
        elif found := damage(folder):
            print(f"{found}, so {folder.name} is not taken from DVC.", file=sys.stderr)
        else:
            build_once(cached, partial(_copy, folder))
    return folders


def write_plots(table: Path, threshold: float | None, folder: Path) -> None:
    """The points that `dvc plots` draws, from a table of scores. A plot that the task lacks has no points."""
    from sklearn.metrics import roc_curve

    scored = parse_table(table.read_bytes()).dropna(subset="score")
    films = scored.dropna(subset="label")
    false, true, _ = (
        roc_curve(films["label"], films["score"]) if films["label"].nunique() > 1 else ([], [], [])
    )
    pd.DataFrame({"false positive rate": false, "sensitivity": true}).to_csv(folder / "roc.csv", index=False)
    decisions = pd.DataFrame(columns=["label", "decision"])
    if threshold is not None:
        decisions = pd.DataFrame({"label": films["label"] == 1, "decision": films["score"] >= threshold})
    decisions.map({True: "positive", False: "negative"}.get).to_csv(folder / "decisions.csv", index=False)


def md5_tags(outputs: Sequence[Path]) -> dict[str, str]:
    """The hashes that dvc.lock gives them. DVC itself computes those only once the stage has ended."""
    return {f"dvc.{path.stem}": _md5(path) for path in outputs}


def _md5(path: Path) -> str:
    if path.is_file():
        return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    listing = json.dumps([{"md5": _md5(path / name), "relpath": name} for name in names])
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest() + ".dir"
