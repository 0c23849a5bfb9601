"""Read the masks that GDAL keeps outside an image: in NAME.msk, or after the end of a JPEG."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from somseg.io.readers.encoding import RawImage
from somseg.io.readers.georeferences import mask_sidecar
from somseg.io.readers.limits import UnreadableError


class MaskFile:
    """Reads an image's .msk file, if it has one: a TIFF with one band, or with one for each of the image's."""

    def __init__(self, image: Path, shape: tuple[int, ...]) -> None:
        self._windows = None
        if path := mask_sidecar(image):
            from somseg.io.readers.tiff_windows import TiffWindows

            try:
                self._windows = TiffWindows(path, None)
            except (ValueError, UnreadableError) as error:
                raise UnreadableError(f"its mask {path.name} is damaged. Restore or remove it") from error
            if self._windows.shape != shape:
                raise UnreadableError(f"its mask {path.name} is of another size. Make it again or remove it")

    def apply(self, raw: RawImage, rows: slice, columns: slice) -> RawImage:
        """Mask a window of the image wherever the same window of the .msk file is zero."""
        if self._windows is None:
            return raw
        valid = np.asarray(self._windows.samples(rows, columns)[0].all(axis=2))
        return replace(raw, valid=valid if raw.valid is None else valid & (raw.valid != 0))


def read_appended_mask(path: Path, shape: tuple[int, int]) -> np.ndarray | None:
    """Read the (H, W) mask after a JPEG, if any: a deflated bit a pixel, and then the JPEG's length."""
    with path.open("rb") as file:
        end = file.seek(-4, 2)
        if not 2 <= (length := int.from_bytes(file.read(4), "little")) < end:
            return None
        file.seek(length - 2)
        if file.read(2) != b"\xff\xd9" or not (data := file.read()).startswith(b"\x78"):
            return None
    count = shape[0] * shape[1]
    bits = np.frombuffer(zlib.decompressobj().decompress(data, count // 8 + 1), np.uint8)
    return np.unpackbits(bits, bitorder="little")[:count].reshape(shape)
