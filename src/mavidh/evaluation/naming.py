"""What columns are called in metrics, and on the page."""

import re

_TITLES = {
    "score": "this model",
    "control_projection": "projection alone",
    "control_blacked_out": "lungs blacked out",
    "control_silhouette": "silhouette alone",
    "peer_bsnet": "BS-Net",
    "peer_pxs": "PXS",
    "peer_junior": "junior radiologist",
    "peer_cohen_extent": "Cohen's extent",
    "peer_cohen_opacity": "Cohen's opacity",
    "validation": "all validation films",
    "validation_paper": "the paper's films",
    "ap_films": "AP films",
    "pa_films": "PA films",
    "brixia": "Brixia total",
    "lab_crp": "CRP",
    "lab_ldh": "LDH",
    "lab_d_dimer": "D-dimer",
    "lab_factor_xii": "factor XII",
    "lab_po2": "pO₂",
    "lab_pco2": "pCO₂",
}


def title(name: str) -> str:
    return _TITLES.get(name) or re.sub(r"^(peer|lab|validation)_", "", name)


def slug(name: str) -> str:
    """A user's name for a column, fit for a metric or a folder. `lab_lymph%` and `lab_lymph#` stay apart."""
    return re.sub(r"[^\w-]", lambda sign: f"-{ord(sign[0]):x}", name)


def under(prefix: str, metrics: dict[str, float]) -> dict[str, float]:
    return {f"{slug(prefix)}/{name}": value for name, value in metrics.items()}
