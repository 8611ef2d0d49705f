"""Refusal by what a DICOM file says of itself. Any tag may hold a name, so only known terms are quoted."""

import re
import unicodedata

from pydicom import Dataset

from mavidh.errors import Refusal

# Other values are let through to the checks on pixels: vendors invent their own for radiographs.
OTHER_MODALITIES = {
    "CT": "a CT scan",
    "MR": "an MR scan",
    "US": "an ultrasound scan",
    "IVUS": "an ultrasound scan",
    "PT": "a PET scan",
    "NM": "a nuclear medicine scan",
    "MG": "a mammogram",
    "XA": "an angiogram",
    "RF": "a fluoroscopy frame",
    "BMD": "a bone density scan",
    "IO": "a dental film",
    "PX": "a dental film",
    "ECG": "an ECG",
    **dict.fromkeys(("XC", "ES", "OP", "OPT", "OCT", "SM", "GM", "DMS"), "an optical image"),
    **dict.fromkeys(("RTIMAGE", "RTDOSE"), "a radiotherapy image"),
    **dict.fromkeys(("SEG", "DOC", "SR"), "a segmentation or document"),
}
# The storage class still tells when an anonymiser has emptied Modality.
STORAGE_CLASS = re.compile(r"(?:Enhanced )?(CT|MR) Image Storage")
CHEST = re.compile(r"CHEST|CXR|TH?ORA(X|CE)|LUNG|PULMO|POUMON|PECHO|BRUST|HEART|\bRIBS?\b")
UNSTATED = {"", "UNKNOWN", "UNSPECIFIED", "NONE", "OTHER", "NA"}
COMMON_BODY_PARTS = {
    *("ABDOMEN", "ANKLE", "ARM", "BREAST", "CLAVICLE", "CSPINE", "ELBOW", "EXTREMITY", "FOOT", "HAND"),
    *("HEAD", "HIP", "KNEE", "LEG", "LSPINE", "NECK", "PELVIS", "SHOULDER", "SKULL", "SPINE", "TSPINE"),
}
SIDE_VIEW = re.compile(r"\b([LR]L[DO]?|[LR][AP]O|[LR]?LAT|LATERAL\w*|OBL|OBLIQUE|DECUB\w*)\b")


def check_frontal_chest(dataset: Dataset) -> None:
    storage_class = STORAGE_CLASS.match(getattr(dataset.get("SOPClassUID"), "name", ""))
    modality = storage_class[1] if storage_class else _words(dataset, "Modality")
    if modality in OTHER_MODALITIES:
        raise Refusal(f"the DICOM tags say that this is {OTHER_MODALITIES[modality]}, not a chest radiograph")

    body_part = _words(dataset, "BodyPartExamined")
    if body_part not in UNSTATED and not CHEST.search(body_part):
        term = f" ({body_part})" if body_part in COMMON_BODY_PARTS else ""
        raise Refusal(f"the DICOM tag BodyPartExamined names another body part{term}, not the chest")

    coded_views = [_words(item, "CodeMeaning") for item in dataset.get("ViewCodeSequence") or ()]
    if SIDE_VIEW.search(_words(dataset, "ViewPosition") or " ".join(coded_views)):
        raise Refusal("the DICOM tags say that this is a side view (lateral or oblique), not a frontal one")


def _words(dataset: Dataset, keyword: str) -> str:
    """A tag's text in capitals, without accents or punctuation."""
    text = unicodedata.normalize("NFKD", str(dataset.get(keyword) or "")).upper()
    unaccented = "".join(letter for letter in text if not unicodedata.combining(letter))
    return " ".join(re.findall("[A-Z]+", unaccented.replace("/", "")))
