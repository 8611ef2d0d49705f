"""Pair the images in one folder with the masks in another, by name."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

_NOT_IMAGES = {".csv", ".db", ".ini", ".json", ".md", ".pdf", ".txt", ".xlsx", ".xml", ".zip"}
_MASK_WORDS = r"left|right|l|r|lungs?|masks?|seg|segmentation"
_LAST_WORD = re.compile(rf"[\s._-]+(?:{_MASK_WORDS})$")
_MASK_FOLDER = re.compile(rf"(?:[\s_-]*(?:{_MASK_WORDS}))+")
_SIDE = re.compile(r"(?<![a-z])(left|right|l|r)(?:lung|mask|(?![a-z]))")


@dataclass(frozen=True)
class Pairing:
    """Every image with its masks (none, one, or one a lung), and the masks that belong to no one image."""

    masks_of: dict[Path, list[Path]]
    orphans: list[Path]
    one_lung_only: list[Path]


def pair_masks(images: Path, masks: Path) -> Pairing:
    """`a/x.jpg` owns `a/x.png`, `a/x.jpg.png`, `a/x_mask.png`, `a/x_left.png` and `rightMask/a/x.png`."""
    nested = masks != images and masks.is_relative_to(images)
    masks_of: dict[Path, list[Path]] = {
        path: [] for path in _image_files(images) if not (nested and path.is_relative_to(masks))
    }
    owners = defaultdict(list)
    for image in masks_of:
        relative = image.relative_to(images)
        for key in {relative.as_posix().casefold(), _stem(relative)}:
            owners[key].append(image)

    orphans = []
    sides = defaultdict(set)
    for mask in _image_files(masks):
        if masks != images and images.is_relative_to(masks) and mask.is_relative_to(images):
            continue
        name = _stem(mask.relative_to(masks))
        key = next((key for key in _shortenings(name) if key in owners), "")
        if len(owners.get(key, ())) != 1:
            orphans.append(mask)
            continue
        image = owners[key][0]
        masks_of[image].append(mask)
        added = _SIDE.findall(name)
        for word in _SIDE.findall(key):
            added.remove(word)
        sides[image].add(added[0][0] if added else "both")
    return Pairing(masks_of, orphans, [image for image, found in sides.items() if found in ({"l"}, {"r"})])


def _stem(path: Path) -> str:
    """`a/X.nii.gz` as `a/x`."""
    return Path(path.as_posix().casefold().removesuffix(".gz")).with_suffix("").as_posix()


def _image_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*", recurse_symlinks=True)
        if path.is_file()
        and path.suffix.casefold() not in _NOT_IMAGES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def _shortenings(name: str) -> list[str]:
    """A mask's name, then the same with ever more of what marks it as a mask taken off."""
    *folders, stem = name.split("/")
    plain = [folder for folder in folders if not _MASK_FOLDER.fullmatch(folder)]
    stems = [stem]
    while _LAST_WORD.search(stems[-1]):
        stems.append(_LAST_WORD.sub("", stems[-1]))
    return ["/".join([*parents, short]) for short in stems for parents in (folders, plain)]
