"""Refusal by what a DICOM file says of itself. Any tag may hold a name, so only known terms are quoted."""

import re

from pydicom import Dataset

from mavidh.errors import Refusal
from mavidh.imaging.views import is_frontal_view, stated_projections, words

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
CHEST = re.compile(
    r"CHEST|CXR|TH?ORA(X|KS|CE)|LUNG|PULMO|POUMON|PECHO|PEITO|BRUST|BORST|KLATK|HRUDN|MELLKAS|HEART|\bRIBS?\b"
)
# Sites write the chest in their own words and codes, so only these refuse a film. The pixels judge the rest.
OTHER_BODY_PARTS = {
    *(
        "HEAD",
        "SKULL",
        "BRAIN",
        "FACE",
        "ORBIT",
        "SINUS",
        "JAW",
        "MANDIBLE",
        "MAXILLA",
        "TMJ",
        "NOSE",
        "NECK",
    ),
    *("SPINE", "CSPINE", "TSPINE", "LSPINE", "SSPINE", "CTSPINE", "TLSPINE", "LSSPINE", "LUMBAR", "CERVICAL"),
    *("SACRUM", "COCCYX", "SIJOINT", "ABDOMEN", "ABD", "KUB", "ABDOMENPELVIS", "PELVIS", "HIP", "BREAST"),
    *("LIVER", "KIDNEY", "BLADDER", "STOMACH", "COLON", "BOWEL", "HEADNECK", "NOSE"),
    *("SHOULDER", "CLAVICLE", "SCAPULA", "ACJOINT", "ARM", "UPPERARM", "HUMERUS", "ELBOW", "FOREARM"),
    *("RADIUS", "ULNA", "RADIUSULNA", "WRIST", "HAND", "FINGER", "THUMB", "EXTREMITY", "LIMB"),
    *("LEG", "LOWERLEG", "THIGH", "FEMUR", "KNEE", "PATELLA", "TIBIA", "FIBULA", "TIBIAFIBULA", "CALF"),
    *("ANKLE", "FOOT", "FEET", "HEEL", "CALCANEUS", "TOE"),
    # German, French, Spanish and Italian.
    *("SCHADEL", "SCHAEDEL", "HWS", "BWS", "LWS", "BECKEN", "HUFTE", "HUEFTE", "SCHULTER", "KNIE", "FUSS"),
    *("CRANE", "RACHIS", "BASSIN", "HANCHE", "EPAULE", "COUDE", "POIGNET", "GENOU", "CHEVILLE", "PIED"),
    *("CRANEO", "COLUMNA", "CADERA", "HOMBRO", "CODO", "MANO", "RODILLA", "TOBILLO"),
    *("CRANIO", "ADDOME", "BACINO", "SPALLA", "GOMITO", "POLSO", "GINOCCHIO", "CAVIGLIA", "PIEDE"),
}


def check_frontal_chest(dataset: Dataset) -> None:
    """Refuse a file whose tags say that it is not a frontal chest radiograph, ready to be viewed."""
    _check_modality(dataset)
    _check_body_part(dataset)
    _check_view(dataset)
    _check_processed(dataset)


def _check_modality(dataset: Dataset) -> None:
    storage_class = STORAGE_CLASS.match(_storage_class(dataset))
    modality = storage_class[1] if storage_class else _text(dataset, "Modality")
    if modality in OTHER_MODALITIES:
        raise Refusal(f"the DICOM tags say that this is {OTHER_MODALITIES[modality]}, not a chest radiograph")


def _check_body_part(dataset: Dataset) -> None:
    body_part = _text(dataset, "BodyPartExamined")
    if CHEST.search(body_part):
        return
    for word in body_part.split():
        if terms := OTHER_BODY_PARTS & {word, word.removesuffix("S")}:
            raise Refusal(
                f"the DICOM tag BodyPartExamined names another body part ({min(terms)}), not the chest; "
                "if the tag is wrong, correct or empty it"
            )


def _check_view(dataset: Dataset) -> None:
    views = [_text(dataset, "ViewPosition")]
    if not stated_projections(views[0]):
        views += [_text(item, "CodeMeaning") for item in dataset.get("ViewCodeSequence") or ()]
    if not all(map(is_frontal_view, views)):
        raise Refusal(
            "the DICOM tags say that this is a side view (lateral, oblique or decubitus), not a frontal one"
        )


def _check_processed(dataset: Dataset) -> None:
    # The vendor's processing, which makes the picture that models learn from, is not in the file.
    intent = _text(dataset, "PresentationIntentType")
    if "PROCESSING" in intent or _storage_class(dataset).endswith("For Processing"):
        raise Refusal(
            "the DICOM tags say that this is a raw detector image (FOR PROCESSING), whose grey values are "
            "not those that a reader sees; export the FOR PRESENTATION image of the same exposure"
        )


def _storage_class(dataset: Dataset) -> str:
    return getattr(dataset.get("SOPClassUID"), "name", "")


def _text(dataset: Dataset, keyword: str) -> str:
    """A tag's text in capitals, without accents or punctuation."""
    return " ".join(words(str(dataset.get(keyword) or "")))
