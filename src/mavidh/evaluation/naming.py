"""What columns are called in metrics, and on the page."""

import re

from mavidh.data.columns import Columns

ALTERATION_TITLES = {
    "border": "a white border",
    "letterbox": "a black letterbox",
    "brighter": "gamma 0.6",
    "darker": "gamma 1.6",
    "equalised": "an equalised histogram",
    "clahe": "CLAHE (a local equalisation)",
    "turned": "a turn of 10 degrees",
    "small": "shrinking to 256 px",
    "jpeg": "JPEG at quality 50",
    "white_text": "white burnt-in text",
    "black_text": "black burnt-in text",
}
_CONTROLS = {
    "projection": "projection alone",
    "blacked_out": "lungs blacked out",
    "silhouette": "silhouette alone",
}
_PEERS = {
    "bsnet": "BS-Net",
    "pxs": "PXS",
    "junior": "junior radiologist",
    "covidnet_extent": "COVID-Net S",
    "covidnet_opacity": "COVID-Net S's opacity",
    "cohen_extent": "Cohen's extent",
    "cohen_opacity": "Cohen's opacity",
}
_LABS = {
    "crp": "CRP",
    "ldh": "LDH",
    "d_dimer": "D-dimer",
    "factor_xii": "factor XII",
    "po2": "pO₂",
    "pco2": "pCO₂",
}
_SUBSETS = {"paper": "the paper's films", "unseen": "unseen films"}
_OTHERS = {"score": "this model", "ap_films": "AP films", "pa_films": "PA films"}


def title(column: str) -> str:
    """For the page: of a rival's, a lab value's or a subset's column, or of a stratum."""
    parsed = Columns.of([column])
    kinds = (
        (parsed.controls, _CONTROLS),
        (parsed.peers, _PEERS),
        (parsed.labs, _LABS),
        (parsed.subsets, _SUBSETS),
    )
    plain = (titles.get(name, name) for names, titles in kinds for name in names)
    return next(plain, _OTHERS.get(column, column))


def slug(name: str) -> str:
    """A user's name for a column, fit for a metric or a folder. `lab_lymph%` and `lab_lymph#` stay apart."""
    return re.sub(r"[^\w-]", lambda sign: f"-{ord(sign[0]):x}", name)


def under(prefix: str, metrics: dict[str, float]) -> dict[str, float]:
    return {f"{slug(prefix)}/{name}": value for name, value in metrics.items()}
