"""A program: one compressed DICOM frame on standard input, its raw samples on standard output.

GDCM aborts on some damaged frames, so it runs in a process of its own and cannot take a server down.
"""

import sys

import gdcm


def decode_frame(
    frame: bytes, syntax: str, colours: str, rows: int, columns: int, samples: int, bits: int
) -> bytes:
    fragment = gdcm.Fragment()
    fragment.SetByteStringValue(frame)
    fragments = gdcm.SequenceOfFragments.New()
    fragments.AddFragment(fragment)
    element = gdcm.DataElement(gdcm.Tag(0x7FE0, 0x0010))
    element.SetValue(fragments.__ref__())

    photometric = gdcm.PhotometricInterpretation
    image = gdcm.Image()
    image.SetNumberOfDimensions(2)
    image.SetDimensions((columns, rows, 1))
    image.SetDataElement(element)
    image.SetPhotometricInterpretation(
        photometric(photometric.GetPIType(colours if samples > 1 else "MONOCHROME2"))
    )
    image.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(syntax)))
    image.SetPixelFormat(gdcm.PixelFormat(samples, 8 if bits <= 8 else 16, bits, bits - 1, 0))
    # The bindings hand bytes over as text.
    return image.GetBuffer().encode("utf-8", "surrogateescape")


if __name__ == "__main__":
    sys.stdout.buffer.write(
        decode_frame(sys.stdin.buffer.read(), sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
    )
