"""Two-dimensional NIfTI, turned as a viewer shows it."""

import nibabel
import numpy as np

from mavidh.errors import Refusal
from mavidh.imaging.limits import check_shape, check_single_frame


def decode_nifti(content: bytes, *, version: int) -> np.ndarray:
    image_class = nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image
    image = image_class.from_bytes(content)
    shape = [int(side) for side in image.shape]
    if len(shape) < 2:
        raise Refusal("the NIfTI file holds a line of values, not a picture")
    plane = sorted(int(axis) for axis in np.argsort(shape[:3])[-2:])
    width, height = (shape[axis] for axis in plane)
    check_single_frame(int(np.prod(shape, dtype=object)) // max(width * height, 1))
    check_shape(height, width)
    voxels = np.asarray(image.dataobj).reshape(width, height)
    if voxels.dtype.names:
        voxels = np.stack([voxels[channel] for channel in voxels.dtype.names], axis=-1)
    if not (image.header["sform_code"] or image.header["qform_code"]):
        return voxels.swapaxes(0, 1)
    return _turn_upright(voxels, image.affine[:3, plane])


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
