"""Read PBM, PGM and PPM with NumPy: after a short header they are arrays, and Pillow would cut 16-bit colour."""

import re
from pathlib import Path

import numpy as np

from somseg.io.readers.encoding import RawImage, widen_depth
from somseg.io.readers.limits import UnreadableError, check_size, plane_index

_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d+)"
_HEADER = re.compile(rb"P(?:([14])" + _NUMBER * 2 + rb"|([2356])" + _NUMBER * 3 + rb")(?:#[^\r\n]*+)?\s")


def read(path: Path, plane: int | None) -> RawImage:
    values, white = read_values(path, plane)
    return RawImage(widen_depth(values, white))


def read_values(path: Path, plane: int | None) -> tuple[np.ndarray, int]:
    """Return the (H, W, bands) numbers in the file, and the number that stands for white."""
    with path.open("rb") as file:
        if (header := _HEADER.match(file.read(2**16))) is None:
            raise UnreadableError("it is not a PBM, PGM or PPM image")
        kind, width, height, white = [*(int(number) for number in header.groups() if number), 1][:4]
        if not 0 < white < 65536:
            raise UnreadableError(f"its greatest value is {white}, not from 1 to 65535")
        bands, dtype = 3 if kind in (3, 6) else 1, np.dtype(">u2" if white > 255 else "u1")
        check_size(height, width, bands, dtype.itemsize)
        count = height * (-(-width // 8) if kind == 4 else width * bands)
        if kind > 3:
            # Binary images may follow one another in a file, each with its header.
            stride = header.end() + count * dtype.itemsize
            file.seek(stride)
            repeats = file.read(header.end()) == header[0]
            file.seek(header.end() + stride * plane_index(plane, path.stat().st_size // stride if repeats else 1))
            values = np.fromfile(file, dtype, count)
        else:
            plane_index(plane, 1)
            file.seek(header.end())
            words = re.findall(rb"[01]" if kind == 1 else rb"\S+", re.sub(rb"#[^\r\n]*", b"", file.read()))
            values = np.array([int(word) for word in words[:count]], dtype)
    if len(values) < count:
        raise UnreadableError("the file is cut short")
    if kind == 4:
        values = np.unpackbits(values.reshape(height, -1), axis=1, count=width)
    if kind in (1, 4):
        values = 1 - values  # 1 is black.
    return values.reshape(height, width, bands), white
