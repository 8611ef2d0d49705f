"""The one rule that judges a radiograph's view, whether a DICOM tag or a table's cell states it."""

import re
import unicodedata

_OTHER_VIEW = re.compile(
    r"""\b(
        L | [LR]L[DO]? | [LR]?LAT | [LR]?LATER\w* | XTABLE | SEITLICH\w* | PROFIL[EO]? | PERFIL | BOCZN\w*
        | [LR][AP]O | OBL | OBLI[QC]\w* | SCHRAE?G\w*
        | AXIAL | CORONAL | SAGITTAL | CT
        # In dorsal decubitus the patient lies on the back, which gives an ordinary AP film.
        | (?<!DORSAL\ )DECUB\w*\b(?!\ (DORSAL|SUPIN))
    )\b""",
    re.VERBOSE,
)
_PROJECTIONS = {
    **dict.fromkeys(("AP", "APS", "ANTEROPOSTERIOR"), "AP"),
    **dict.fromkeys(("PA", "POSTEROANTERIOR"), "PA"),
    "FRONTAL": "",
}


def words(text: str) -> list[str]:
    """The words of a tag or a cell, in capitals and without accents."""
    letters = unicodedata.normalize("NFKD", text).upper()
    return re.findall("[A-Z]+", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def is_frontal_view(view: str) -> bool:
    """False only for a view that is stated and is not frontal: lateral, oblique, decubitus or a CT plane."""
    return not _OTHER_VIEW.search(" ".join(words(view)))


def stated_projections(view: str) -> set[str]:
    """Which of "AP" and "PA" a view names, with "" where it says only that the film is frontal."""
    parts = words(view)
    return {_PROJECTIONS[word] for word in (*parts, "".join(parts)) if word in _PROJECTIONS}
