"""Read a film's reference lung mask, which is one file, one file a lung, or a member of V7's archive."""

import hashlib
import importlib.util
import io
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from mavidh.errors import MavidhError, Refusal
from mavidh.imaging.film import Film
from mavidh.imaging.formats import is_nifti, unpack
from mavidh.imaging.raster import FORMATS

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


def masks_digest(film_digest: str, masks: str) -> str:
    """Of a film together with the files of its mask."""
    digests = (hashlib.sha256(content).hexdigest() for content in mask_bytes(masks))
    return hashlib.sha256("".join([film_digest, *digests]).encode()).hexdigest()


def mask_paths(masks: str) -> list[str]:
    """The files on disk that a mask is read from."""
    return [part for part in json.loads(masks) if not part.startswith(_V7_PREFIX)]


def read_mask(masks: str, *, size: int) -> np.ndarray:
    """The lungs as booleans, on the whole picture squashed to `size` x `size`."""
    layers = (cv2.resize(part, (size, size), interpolation=cv2.INTER_AREA) for part in read_parts(masks))
    return np.sum(list(layers), axis=0) > 127


def lay_on_film(parts: Iterable[np.ndarray], film: Film) -> np.ndarray:
    """The lungs of `read_parts` as booleans, on the film's `pixels`."""
    return np.sum([film.from_picture(part) for part in parts], axis=0) > 127


def read_parts(masks: str, film_file: str | None = None) -> list[np.ndarray]:
    """Each file's lungs at its own size, 255 on 0. A NIfTI mask may need its film to know which way is up."""
    parts = []
    for part in json.loads(masks):
        levels = _decode(part, film_file)
        parts.append((_v7_lungs if part.startswith(_V7_PREFIX) else _lungs)(levels) * np.uint8(255))
    return parts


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


def _decode(part: str, film_file: str | None) -> np.ndarray:
    """The mask's stored levels. They are labels, which the film reader would stretch or refuse as blank."""
    content = _read_part(part)
    try:
        if is_nifti(content := unpack(content)):
            return _nifti_levels(content, film_file)
        return _raster_levels(content)
    except Refusal as refusal:
        raise MavidhError(f"the mask {part} cannot be used: {refusal}") from refusal
    except MemoryError:
        raise
    except Exception as error:  # decoders raise every kind
        raise MavidhError(f"the mask {part} is not a readable image") from error


def _nifti_levels(content: bytes, film_file: str | None) -> np.ndarray:
    from mavidh.imaging.nifti import decode_nifti

    film = unpack(Path(film_file).read_bytes()) if film_file else b""
    levels = np.nan_to_num(decode_nifti(content, drawn_on=film if is_nifti(film) else None))
    return levels.max(axis=2) if levels.ndim == 3 else levels


def _raster_levels(content: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(content), formats=FORMATS) as stored:
        image = ImageOps.exif_transpose(stored)
        lossy = stored.format == "JPEG"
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
