"""Two-dimensional NIfTI, turned as a viewer shows it."""

import nibabel
import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.limits import check_shape, check_single_frame
from mavidh.imaging.memory import claim_for_picture


def decode_nifti(content: bytes, *, drawn_on: bytes | None = None) -> np.ndarray:
    """A mask that was `drawn_on` a NIfTI film with no orientation lies as that film's voxels do."""
    image = _open(content)
    shape = [int(side) for side in image.shape]
    if len(shape) < 2:
        raise Refusal("the NIfTI file holds a line of values, not a picture")
    plane = sorted(int(axis) for axis in np.argsort(shape[:3])[-2:])
    width, height = (shape[axis] for axis in plane)
    check_single_frame(int(np.prod(shape, dtype=object)) // max(width * height, 1))
    check_shape(height, width)
    # nibabel rescales in float64.
    is_scaled = (image.dataobj.slope, image.dataobj.inter) != (1, 0)  # type: ignore[attr-defined]
    decoder_bytes = 3 * len(content) + 16 * is_scaled * height * width
    claim_for_picture(height, width, decoder_bytes=decoder_bytes, work_bytes=24)
    voxels = np.asarray(image.dataobj).reshape(width, height)
    if voxels.dtype.names:
        voxels = np.stack([voxels[channel] for channel in voxels.dtype.names], axis=-1)
    # Editors make up an orientation for a mask whose film has none, and scripts often give a mask none.
    film = _open(drawn_on) if drawn_on else image
    if _is_oriented(film):
        guide = image if _is_oriented(image) or image.shape[:2] != film.shape[:2] else film
        if _is_oriented(guide):
            return _turn_upright(voxels, guide.affine[:3, plane])
    rows = voxels.swapaxes(0, 1)
    # dcm2niix stores the last row first, and knows no orientation for a radiograph. This is its description.
    return rows[::-1] if b"Time=" in film.header["descrip"].item() else rows


def _open(content: bytes) -> nibabel.Nifti1Image:
    return (nibabel.Nifti2Image if content[4:8] == b"n+2\0" else nibabel.Nifti1Image).from_bytes(content)


def _is_oriented(image: nibabel.Nifti1Image) -> bool:
    return bool(image.header["sform_code"] or image.header["qform_code"])


def _turn_upright(voxels: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Put the patient's left on the right and the head up. `directions` has an axis a column, in RAS+."""
    patient_axes = np.abs(directions).argmax(axis=0).tolist()
    if 0 not in patient_axes:
        raise Refusal("the NIfTI file is oriented as a side view, not a frontal one")
    # ITK writes a plain picture as an axial slice, so anterior stands for up there.
    for axis, patient_axis in enumerate(patient_axes):
        if directions[patient_axis, axis] > 0:
            voxels = np.flip(voxels, axis)
    return voxels.swapaxes(0, 1) if patient_axes[0] == 0 else voxels
