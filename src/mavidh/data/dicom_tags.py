"""Whose a DICOM film is, and when it was taken. Nothing reads these tags unless the user asks."""

import re
from contextlib import suppress
from datetime import date, time
from pathlib import Path

from pydicom import Dataset

from mavidh.imaging.dicom.parsing import parse_dicom
from mavidh.imaging.formats import is_dicom, unpack
from mavidh.imaging.limits import check_file_size

# Nearest to the exposure first. The content's date may be that of an export, so it comes last.
_EVENTS = ("Acquisition", "Series", "Study", "Content")
_PATIENT_ID_LENGTH = 64


def patient_and_date(file: Path | None) -> tuple[str, str]:
    """PatientID, and the local date in ISO form, with its time if known. Each is blank if it is unknown."""
    if file is None or not file.is_file():
        return "", ""
    try:
        check_file_size(file.stat().st_size)
        if not is_dicom(content := unpack(file.read_bytes())):
            return "", ""
        dataset = parse_dicom(content)
        patient, taken = _text(dataset, "PatientID"), _taken(dataset)
    except MemoryError:
        raise
    except Exception:  # Damage shows as any error, whose message may quote the file. Scoring names the cause.
        return "", ""
    # A value whose length is damaged runs on into other tags.
    return patient if patient.isprintable() and len(patient) <= _PATIENT_ID_LENGTH else "", taken


def _taken(dataset: Dataset) -> str:
    # Few tags state a zone, so none is used: it would set those films apart from the patient's others.
    both = re.split(r"[+-]", _text(dataset, "AcquisitionDateTime"))[0]
    pairs = [(both[:8], both[8:])]
    pairs += [(_text(dataset, f"{event}Date"), _text(dataset, f"{event}Time")) for event in _EVENTS]
    dated = [(day, _time(clock)) for text, clock in pairs if (day := _date(text))]
    if not dated:
        return ""
    day = dated[0][0]
    return f"{day} {next((clock for other, clock in dated if other == day and clock), '')}".strip()


def _date(text: str) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(text.replace(".", ""))
        return day if 1900 < day.year < 2300 else None  # anonymisers write 1900 or 9999 for "no date"
    return None


def _time(text: str) -> str:
    with suppress(ValueError):
        return time.fromisoformat(text).isoformat("seconds")
    return ""


def _text(dataset: Dataset, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip()
