"""One chest phantom. Coordinates run from -1 to 1: x towards the patient's left, y downwards."""

from dataclasses import dataclass

import cv2
import numpy as np

SIDES = (-1, 1)  # the patient's right lung, on the left of the picture, comes first
ZONE_THRESHOLDS = (0.1, 0.33, 0.62)  # mean opacity from which a zone is rated 1, 2 and 3
_INVOLVED = 0.2  # the opacity from which a place counts as diseased


@dataclass(frozen=True, eq=False)
class Phantom:
    pixels: np.ndarray  # uint8, bone white
    mask: np.ndarray  # bool: the lungs, without the heart
    opaque: np.ndarray  # bool: the parts of the lungs that the disease has reached
    zones: tuple[int, ...]  # 0-3 each: A-C down the patient's right lung, D-F down the left
    extent: int  # 0-8: how much of the lungs is opaque, 0-4 a lung
    opacity: int  # 0-6: how dense it is there, 0-3 a lung


def draw_phantom(
    seed: int, *, severity: float = 0.0, size: int = 256, projection: str = "PA", visit: int = 0
) -> Phantom:
    """`seed` chooses the patient's anatomy, and `visit` the pose, breath, exposure and noise of this film."""
    if not 0 <= severity <= 1:
        raise ValueError(f"severity must be between 0 and 1, not {severity}")
    if projection not in ("PA", "AP"):
        raise ValueError(f"projection must be PA or AP, not {projection!r}")
    patient = np.random.default_rng([seed, 0])
    film = np.random.default_rng([seed, 1, visit])
    bedside = projection == "AP"

    x, y = _pose(film, size, bedside=bedside)
    width = patient.uniform(0.66, 0.78)
    apex = patient.uniform(-0.78, -0.68)
    dome = patient.uniform(0.38, 0.52) + film.uniform(-0.06, 0.06) - 0.06 * bedside
    heart_width = patient.uniform(0.22, 0.3) * (1.15 if bedside else 1)

    cage = _chest_wall(x, y, width, apex)
    heart = _step(1 - np.hypot((x - 0.1) / heart_width, (y - dome + 0.17) / 0.3), 0.06)
    aorta = _step(0.08 - np.hypot(x - 0.1, y - apex - 0.42), 0.02)
    mediastinum = np.maximum(np.maximum(heart, aorta), _step(0.1 - np.abs(x), 0.025))
    # The liver lifts the right half of the diaphragm.
    diaphragm = dome + 0.05 * (x > 0) + 1.3 * (np.abs(x) - 0.45 * width) ** 2
    air = _step(cage, 0.04) * _step(diaphragm - y, 0.025) * (1 - mediastinum)
    mask = air > 0.5

    haze = _opacities(patient, film, x, y, severity) * air
    tissue = _soft_tissue(x, y, width + patient.uniform(0.1, 0.22), apex)
    tissue += 0.14 * np.maximum(mediastinum * _step(cage, 0.1), _step(y - diaphragm, 0.1) * (tissue > 0.2))
    stomach = np.hypot((x - film.uniform(0.3, 0.42)) / 1.5, y - dome - 0.25)
    tissue -= film.uniform(0, 0.2) * _step(0.08 - stomach, 0.04)
    hila = np.exp(-((np.abs(x) - 0.2) ** 2 + (y + 0.08) ** 2 / 3) / 0.05)
    vessels = np.exp(-8 * _texture(film, size, 26) ** 2)
    lung = 0.15 + 0.1 * hila + vessels * (0.025 + 0.07 * hila) + 0.42 * haze
    density = tissue * (1 - air) + lung * air + _bones(patient, x, y, cage, apex) * (1 - 0.5 * haze)
    return Phantom(_expose(film, density), mask, mask & (haze > _INVOLVED), *_rate(haze, mask, x))


def _step(distance: np.ndarray, softness: float) -> np.ndarray:
    """A soft edge: 0 well below zero, 1 well above."""
    return np.clip(0.5 + distance / (2 * softness), 0, 1)


def _texture(rng: np.random.Generator, size: int, cells: int) -> np.ndarray:
    """Smooth noise with about `cells` blobs across and a spread near 1."""
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def _pose(film: np.random.Generator, size: int, *, bedside: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel lies on the patient, who is shifted, tilted, magnified and a little bent."""
    axis = (np.arange(size, dtype=np.float32) + 0.5) * (2 / size) - 1
    tilt = film.uniform(-0.07, 0.07) * (1.6 if bedside else 1)
    zoom = film.uniform(0.9, 1.08)
    across = (axis[None, :] + film.uniform(-0.08, 0.08)) / zoom
    down = (axis[:, None] + film.uniform(-0.08, 0.08)) / zoom
    x = across + tilt * down + 0.012 * _texture(film, size, 4)
    return x, down - tilt * across + 0.012 * _texture(film, size, 4)


def _chest_wall(x: np.ndarray, y: np.ndarray, width: float, apex: float) -> np.ndarray:
    """Positive inside the rib cage, which has a rounded top over each lung."""
    lateral = np.abs(x) - 0.22
    across = np.abs(lateral) / np.where(lateral > 0, np.float32(width - 0.22), np.float32(0.2))
    up = np.clip(1 - (y - apex) / 0.95, 0, None)
    return 1 - np.sqrt(across**2 + up**3)


def _soft_tissue(x: np.ndarray, y: np.ndarray, width: float, apex: float) -> np.ndarray:
    outline = (
        0.24 + (width - 0.24) * _step(y - apex + 0.1, 0.1) + 0.2 * np.exp(-((y - apex - 0.2) ** 2) / 0.03)
    )
    return 0.04 + _step(outline - np.abs(x), 0.05) * (0.52 - 0.16 * x**2)


def _bones(
    patient: np.random.Generator, x: np.ndarray, y: np.ndarray, cage: np.ndarray, apex: float
) -> np.ndarray:
    lateral = np.abs(x)
    rib_phase = (y - patient.uniform(0.5, 0.8) * (lateral - 0.22) ** 2) * patient.uniform(36, 44)
    ribs = _step(np.sin(rib_phase + patient.uniform(0, 6)) - 0.3, 0.4) * _step(cage + 0.1, 0.04)
    spine = _step(0.065 - lateral, 0.02) * (0.6 + 0.4 * _step(np.sin(58 * y) + 0.7, 0.3))
    clavicle_line = apex + 0.24 - patient.uniform(0.2, 0.35) * lateral
    clavicles = _step(0.024 - np.abs(y - clavicle_line), 0.012) * _step(0.33 - np.abs(lateral - 0.42), 0.03)
    return 0.075 * ribs * _step(0.7 - y, 0.25) + 0.12 * spine + 0.1 * clavicles


def _opacities(
    patient: np.random.Generator, film: np.random.Generator, x: np.ndarray, y: np.ndarray, severity: float
) -> np.ndarray:
    """From 0 to 1. As in COVID-19 they start low and peripheral, in places that the patient keeps."""
    size = len(x)
    exposure = 0.3 * y + 0.4 * (np.abs(x) - 0.4) + patient.uniform(-0.25, 0.25) * x
    exposure += 0.15 * _texture(patient, size, 7) + 0.08 * _texture(film, size, 12)
    haze = _step(exposure + 0.9 * severity - 0.5, 0.33) * min(1, 6 * severity) * (0.55 + 0.4 * severity)
    return np.clip(haze * (1 + 0.12 * _texture(film, size, 36)), 0, 1)


def _expose(film: np.random.Generator, density: np.ndarray) -> np.ndarray:
    size = len(density)
    uneven = density * (1 + 0.04 * _texture(film, size, 3) + 0.025 * _texture(film, size, 14))
    grey = np.clip(uneven, 0, 1) ** film.uniform(0.85, 1.15) * film.uniform(235, 270)
    grain = film.uniform(1.5, 3.5) * film.standard_normal((size, size), dtype=np.float32)
    return np.clip(np.rint(grey + grain), 0, 255).astype(np.uint8)


def _rate(haze: np.ndarray, mask: np.ndarray, x: np.ndarray) -> tuple[tuple[int, ...], int, int]:
    """What a faultless radiologist would give: six zones, extent and opacity."""
    zones: list[int] = []
    extent = opacity = 0
    for side in SIDES:
        lung = mask & (side * x > 0)
        for rows in np.array_split(np.flatnonzero(lung.any(axis=1)), 3):
            zones.append(int(np.digitize(haze[rows][lung[rows]].mean(), ZONE_THRESHOLDS)))
        involved = haze[lung] > _INVOLVED
        lung_extent = int(np.digitize(involved.mean(), (0.03, 0.25, 0.5, 0.75)))
        extent += lung_extent
        if lung_extent:
            opacity += 1 + int(np.digitize(haze[lung][involved].mean(), (0.45, 0.75)))
    return tuple(zones), extent, opacity
