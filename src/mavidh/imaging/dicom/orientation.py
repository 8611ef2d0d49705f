"""Which way a DICOM film lies, by its PatientOrientation."""

from pydicom import Dataset
from pydicom.multival import MultiValue

from mavidh.errors import Refusal
from mavidh.imaging.film import Turn

# Where on the patient the rows lead, then the columns. An upright film's lead to the left and to the feet.
_TURNS = {
    "LF": Turn(False, 0),
    "HL": Turn(False, 1),
    "RH": Turn(False, 2),
    "FR": Turn(False, 3),
    "RF": Turn(True, 0),
    "FL": Turn(True, 1),
    "LH": Turn(True, 2),
    "HR": Turn(True, 3),
}
_SIDE_VIEWS = {"AF", "AH", "PF", "PH", "FA", "HA", "FP", "HP"}


def turn_upright(dataset: Dataset) -> Turn:
    """A tag that is empty or makes no sense leaves the film as it lies, for the screen to judge."""
    value = dataset.get("PatientOrientation")
    # Further letters, as in "LP", refine the first.
    directions = "".join(each.strip()[:1].upper() for each in value) if isinstance(value, MultiValue) else ""
    if directions in _SIDE_VIEWS and not dataset.get("ViewPosition"):
        raise Refusal("the DICOM tag PatientOrientation says that this is a side view, not a frontal one")
    return _TURNS.get(directions, Turn())
