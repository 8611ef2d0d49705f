"""A study of phantoms on disk: patients followed through their illness, as a user's cohort would be."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from mavidh.data.phantoms.drawing import draw_phantom

ZONE_COLUMNS = tuple(f"brixia_{zone}" for zone in "abcdef")
COLUMNS = (
    *("file", "patient", "label", "day", "projection", "sex", "icu_admission", "icu_release"),
    *ZONE_COLUMNS,
    *("extent", "opacity"),
)


@dataclass(frozen=True)
class Visit:
    day: int
    severity: float
    bedside_chance: float
    icu_admission: int | None = None  # days from this film to the event
    icu_release: int | None = None


def write_phantom_study(
    folder: Path, *, seed: int, training_patients: int, validation_patients: int, size: int = 256
) -> None:
    """Write `images/`, `training.csv` and `validation.csv`, and for training `masks/` and `opacities/`."""
    for name in ("images", "masks", "opacities"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    cohorts = {"training": training_patients, "validation": validation_patients}
    for cohort_number, (cohort, patients) in enumerate(cohorts.items()):
        with (folder / f"{cohort}.csv").open("w", newline="", encoding="utf-8") as table:
            writer = csv.DictWriter(table, COLUMNS, lineterminator="\n")
            writer.writeheader()
            for number in range(patients):
                # A stream for each patient, so that a larger study begins with the smaller one.
                rng = np.random.default_rng([seed, cohort_number, number])
                patient = f"{cohort}-{number:03d}"
                # Alternating labels give the smallest cohort both classes.
                rows = _write_patient(
                    folder, patient, rng, icu=number % 2 == 0, size=size, masks=cohort == "training"
                )
                writer.writerows(rows)


def _write_patient(
    folder: Path, patient: str, rng: np.random.Generator, *, icu: bool, size: int, masks: bool
) -> list[dict[str, object]]:
    anatomy = int(rng.integers(2**63))
    sex = "F" if rng.random() < 0.45 else "M"
    rows: list[dict[str, object]] = []
    for visit in _icu_course(rng) if icu else _ward_course(rng):
        projection = "AP" if rng.random() < visit.bedside_chance else "PA"
        severity = float(np.clip(visit.severity + rng.normal(0, 0.04), 0, 1))
        phantom = draw_phantom(anatomy, severity=severity, size=size, projection=projection, visit=visit.day)
        name = f"{patient}-day{visit.day:02d}.png"
        Image.fromarray(phantom.pixels).save(folder / "images" / name, compress_level=1)
        if masks:
            Image.fromarray(phantom.mask.astype(np.uint8) * 255).save(folder / "masks" / name)
            Image.fromarray(phantom.opaque.astype(np.uint8) * 255).save(folder / "opacities" / name)
        rows.append(
            {
                "file": f"images/{name}",
                "patient": patient,
                "label": int(icu),
                "day": visit.day,
                "projection": projection,
                "sex": sex,
                "icu_admission": visit.icu_admission,
                "icu_release": visit.icu_release,
                **dict(zip(ZONE_COLUMNS, phantom.zones, strict=True)),
                "extent": phantom.extent,
                "opacity": phantom.opacity,
            }
        )
    return rows


def _icu_course(rng: np.random.Generator) -> list[Visit]:
    """Worst at admission, high through the stay, better by release; each stage has a film."""
    admission = int(rng.integers(3, 7))
    release = admission + int(rng.integers(8, 16))
    middle = (admission + release) // 2
    days = [0, admission + int(rng.integers(-1, 2)), middle, release + int(rng.integers(-1, 2))]
    if rng.random() < 0.5:
        days.insert(3, middle + 2)
    peak = rng.uniform(0.55, 0.95)
    course = np.interp(days, [0, admission, middle + 2, release], [0.55, 1, 0.92, 0.55]) * peak
    return [
        Visit(day, float(severity), 0.85 if day else 0.45, admission - day, release - day)
        for day, severity in zip(days, course, strict=True)
    ]


def _ward_course(rng: np.random.Generator) -> list[Visit]:
    """Mild, though the worst ward films look like the best of the ICU's."""
    gaps = rng.integers(2, 5, size=rng.integers(2, 4))
    days = [0, *np.cumsum(gaps).tolist()]
    course = np.interp(days, [0, days[1], days[-1]], [0.7, 1, 0.4]) * rng.uniform(0.03, 0.48)
    return [Visit(day, float(severity), 0.25) for day, severity in zip(days, course, strict=True)]
