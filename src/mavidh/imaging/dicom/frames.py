"""The stored values of a DICOM frame, whatever its compression."""

import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import pixel_array

from mavidh.errors import Refusal

GDCM_CHILD = Path(__file__).with_name("gdcm_child.py")
GDCM_TIMEOUT_SECONDS = 60
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
OTHER_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless)
JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000)
HIGH_THROUGHPUT = {uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K}
START_OF_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)


def decode_frame(dataset: Dataset) -> np.ndarray:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in uid.UncompressedTransferSyntaxes:
        return pixel_array(dataset)
    if syntax == uid.RLELossless:
        return pixel_array(dataset, decoding_plugin="pydicom")
    # Pillow's OpenJPEG decodes these too, though pydicom does not offer them to it.
    if syntax in HIGH_THROUGHPUT:
        syntax = dataset.file_meta.TransferSyntaxUID = uid.JPEG2000
    if syntax not in (*LOSSY_JPEG, *OTHER_JPEG, *JPEG_2000):
        name = f" ({syntax.name})" if syntax in uid.AllTransferSyntaxes else ""
        raise Refusal(f"the DICOM file's compression{name} is not supported: export it uncompressed")

    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax in JPEG_2000:
        with Image.open(io.BytesIO(frame), formats=("JPEG2000",)) as header:
            _check_frame_shape(dataset, header.height, header.width)
        return pixel_array(dataset, decoding_plugin="pillow")
    bits, rows, columns = _read_jpeg_header(frame)
    _check_frame_shape(dataset, rows, columns)
    if syntax in LOSSY_JPEG and bits == 8:
        return pixel_array(dataset, decoding_plugin="pillow")
    _decompress_with_gdcm(dataset, frame, bits)
    return pixel_array(dataset)


def decoder_bytes(dataset: Dataset) -> int:
    """About the most memory that `decode_frame` takes, with that of any child process."""
    syntax = dataset.file_meta.TransferSyntaxUID
    samples, depth = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel, -(-dataset.BitsAllocated // 8)
    if syntax in (*JPEG_2000, *HIGH_THROUGHPUT):
        return samples * (4 + 3 * depth)  # OpenJPEG works in 32 bits
    if syntax in uid.UncompressedTransferSyntaxes:
        return samples * depth * 2
    return samples * depth * (4 if syntax in (uid.RLELossless, uid.JPEGBaseline8Bit) else 6)


def _check_frame_shape(dataset: Dataset, rows: int, columns: int) -> None:
    """The limits were checked on the tags, but a decoder follows the frame's own header."""
    if (rows, columns) != (dataset.Rows, dataset.Columns):
        raise Refusal("the DICOM file is damaged: its tags and its compressed frame differ in size")


def _read_jpeg_header(frame: bytes) -> tuple[int, int, int]:
    """Bits a sample, rows and columns. Pillow does not open 12-bit JPEG or JPEG-LS."""
    position = 2
    while frame[position + 1] not in START_OF_FRAME_MARKERS:
        is_padding = frame[position + 1] == 0xFF
        position += 1 if is_padding else 2 + struct.unpack_from(">H", frame, position + 2)[0]
    return struct.unpack_from(">BHH", frame, position + 4)


def _decompress_with_gdcm(dataset: Dataset, frame: bytes, bits: int) -> None:
    """Put raw samples into the data set, which leaves signs and colour spaces to pydicom."""
    layout = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel, bits)
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    child = subprocess.run(
        [sys.executable, "-P", GDCM_CHILD, syntax, colours, *map(str, layout)],
        input=frame,
        capture_output=True,
        timeout=GDCM_TIMEOUT_SECONDS,
    )
    if child.returncode == -9:  # SIGKILL, as the kernel sends it
        raise MemoryError
    if b"ImportError" in child.stderr or b"ModuleNotFoundError" in child.stderr:
        raise ImportError(f"GDCM does not load: {child.stderr.decode(errors='replace').splitlines()[-1]}")
    # Where data is missing, GDCM fills in the rest and only prints a line.
    if child.returncode or b"premature end" in child.stderr.lower():
        raise Refusal("the DICOM file's compressed pixels are damaged or cut short")
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.PixelData = child.stdout
    dataset.BitsAllocated = 8 if bits <= 8 else 16
    dataset.BitsStored = min(dataset.BitsStored, bits)
    dataset.PlanarConfiguration = 0
