"""Fetch COVID-QU-Ex, which only Kaggle has."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from mavidh.errors import MavidhError


@dataclass(frozen=True)
class KaggleSource:
    """Of the data set `handle`, the innermost folder called `part` is kept, as `name` in the data folder.

    A folder called `sign` somewhere within it shows that it is there.
    """

    name: str
    handle: str
    part: str
    sign: str

    def fetch(self, root: Path) -> int:
        """Gives the number of files that it added. The folder appears whole or not at all."""
        target, scratch = root / self.name, root / ".download" / self.name
        if any(target.rglob(self.sign)):
            return 0
        if stray := next(target.glob("[!.]*"), None):
            raise MavidhError(
                f"{target} holds {stray.name} and no folder {self.sign!r}. Unpack the data set there,"
                " or empty that folder."
            )
        try:
            import kagglehub
        except ImportError as error:
            raise MavidhError("it needs kagglehub: install mavidh with its `train` extra") from error
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            whole = Path(kagglehub.dataset_download(self.handle, output_dir=str(scratch)))
        except Exception as error:  # its errors share no base class
            raise MavidhError(
                f"Kaggle did not give {self.handle} ({' '.join(str(error).split())})"
            ) from error
        if not (found := sorted(whole.rglob(self.part))):
            raise MavidhError(f"Kaggle's {self.handle} has no folder {self.part}")
        # In Kaggle's own notebooks the data is mounted elsewhere, and read-only.
        kept = found[-1] if whole.is_relative_to(scratch) else shutil.copytree(found[-1], scratch / "copy")
        # A file manager leaves one in any folder that it shows.
        (target / ".DS_Store").unlink(missing_ok=True)
        kept.replace(target)
        shutil.rmtree(scratch)
        return sum(file.is_file() for file in target.rglob("*"))
