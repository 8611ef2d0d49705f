"""Read a film's reference lung mask, which is one file, one file a lung, or a member of V7's archive."""

import importlib.util
import io
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from mavidh.errors import MavidhError

_V7_PREFIX = "v7:"
_V7_ARCHIVE = "data/semantic_masks_v7labs_lungs.zip"


def locate_files(paths: Iterable[Path]) -> str:
    """The value of a mask set's `masks` column for masks on disk."""
    return json.dumps([str(path) for path in paths])


def locate_v7() -> dict[str, str]:
    """The value of the `masks` column for each of Cohen's file names that V7 Labs annotated."""
    with zipfile.ZipFile(_v7_archive()) as archive:
        members = [member.filename for member in archive.infolist() if not member.is_dir()]
    return {Path(member).name: json.dumps([_V7_PREFIX + member]) for member in members}


def mask_bytes(masks: str) -> list[bytes]:
    """The content of each file of a mask."""
    return [_read_part(part) for part in json.loads(masks)]


def mask_paths(masks: str) -> list[str]:
    """The files on disk that a mask is read from."""
    return [part for part in json.loads(masks) if not part.startswith(_V7_PREFIX)]


def read_mask(masks: str, *, size: int) -> np.ndarray:
    """The lungs as booleans, squashed to `size` x `size` as `read_film` squashes the film."""
    return read_mask_and_shapes(masks, size=size)[0]


def read_mask_and_shapes(masks: str, *, size: int) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """`read_mask`, and the height and width of each of its files."""
    cover = np.zeros((size, size), dtype=int)
    shapes = []
    for part in json.loads(masks):
        levels = _decode(part)
        shapes.append((levels.shape[0], levels.shape[1]))
        lungs = _v7_lungs(levels) if part.startswith(_V7_PREFIX) else _lungs(levels)
        squashed = cv2.resize(lungs.astype(np.uint8) * 255, (size, size), interpolation=cv2.INTER_AREA)
        cover += squashed
    return cover > 127, shapes


def _v7_archive() -> Path:
    # Importing torchxrayvision would import torch.
    spec = importlib.util.find_spec("torchxrayvision")
    if spec is None or spec.origin is None or not (Path(spec.origin).parent / _V7_ARCHIVE).exists():
        raise MavidhError("V7's lung masks come with torchxrayvision. Install mavidh with its `train` extra.")
    return Path(spec.origin).parent / _V7_ARCHIVE


def _read_part(part: str) -> bytes:
    try:
        if not part.startswith(_V7_PREFIX):
            return Path(part).read_bytes()
        with zipfile.ZipFile(_v7_archive()) as archive:
            return archive.read(part.removeprefix(_V7_PREFIX))
    except OSError as error:
        raise MavidhError(f"the mask {part} cannot be read: {error.strerror}") from error


def _decode(part: str) -> np.ndarray:
    """The mask's stored levels. They are labels, which the film reader would stretch or refuse as blank."""
    try:
        with Image.open(io.BytesIO(_read_part(part))) as stored:
            image = ImageOps.exif_transpose(stored)
            lossy = stored.format == "JPEG"
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise MavidhError(f"the mask {part} is not a readable image") from error
    if image.mode == "P" or len(image.getbands()) > 1:
        colours = np.asarray(image.convert("RGBA"))
        levels = colours[..., :3].max(axis=2)
        if (colours[..., 3] == 0).any():
            levels = colours[..., 3]  # painted on a transparent layer, in any colour
        elif image.mode == "P" and levels.max() == levels.min():
            levels = np.asarray(image)  # class numbers under a palette that gives them no colours
    else:
        levels = np.asarray(image)
    return levels > levels.max() / 2 if lossy else levels


def _lungs(levels: np.ndarray) -> np.ndarray:
    """Any level that fills an area is lung (0/1, 0/255, a level a lung); soft edges go by halves."""
    marked = levels[levels > 0]
    if marked.size == 0 or marked.min() == marked.max():
        return levels > 0
    flat = cv2.morphologyEx(levels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) == 0
    values, counts = np.unique(levels[flat & (levels > 0)], return_counts=True)
    solid = values[counts >= 0.1 * counts.sum()]
    return levels > (solid.min() if solid.size else marked.max()) / 2


def _v7_lungs(levels: np.ndarray) -> np.ndarray:
    """V7 paints devices, arrows and captions grey wherever they lie. They are lung where they cover one."""
    lungs = levels == 255
    covered = levels == 127
    if not covered.any():
        return lungs
    outlines, _ = cv2.findContours(lungs.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hulls = np.zeros(levels.shape, dtype=np.uint8)
    for outline in outlines:
        cv2.fillConvexPoly(hulls, cv2.convexHull(outline), (1,))
    return lungs | (covered & (hulls > 0))
