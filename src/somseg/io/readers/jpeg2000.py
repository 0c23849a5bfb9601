"""Read JPEG 2000 with imagecodecs, which applies palettes but tells nothing of the header."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from imagecodecs import jpeg2k_decode

from somseg.io.readers.encoding import ColourModel, PixelEncoding, RawImage
from somseg.io.readers.limits import UnreadableError, check_size, plane_index

_CODESTREAM = b"\xff\x4f\xff\x51"
_GEOJP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
# With how many samples each needs, by a profile's colour space or by JPEG 2000's number for it.
_MODELS: dict[bytes, tuple[ColourModel, int]] = {b"RGB ": ("rgb", 3), b"CMYK": ("cmyk", 4), b"\0\0\0\x0c": ("cmyk", 4)}


def read(path: Path, plane: int | None) -> RawImage:
    plane_index(plane, 1)
    data = np.memmap(path, np.uint8, "r").data  # Mapped, so that a file over the limit is never loaded.
    boxes = [(b"jp2c", data)] if data[:4] == _CODESTREAM else list(_boxes(data))
    first = dict(reversed(boxes))
    if (stream := first.get(b"jp2c")) is None or stream[:4] != _CODESTREAM:
        raise UnreadableError("it is not a JPEG 2000 image")
    right, bottom, left, top = struct.unpack_from(">4I", stream, 8)
    count, depth = struct.unpack_from(">HB", stream, 40)
    bits = (depth & 0x7F) + 1
    check_size(bottom - top, right - left, count, 1 if bits <= 8 else 2 if bits <= 16 else 4)

    encoded, colour = path.read_bytes(), bytes(first.get(b"colr", b"\0"))
    profile = colour[3:] if colour[0] in (2, 3) else None
    if profile:  # Only some versions of imagecodecs apply it. All skip a box whose method is unknown.
        encoded = encoded.replace(b"colr" + colour, b"colr\xff" + colour[1:], 1)
    samples = np.atleast_3d(jpeg2k_decode(encoded, planar=False))
    channels = struct.iter_unpack(">3H", first[b"cdef"][2:]) if b"cdef" in first else ()
    alpha, kind = next(((index, kind) for index, kind, _ in channels if kind in (1, 2)), (None, 0))
    space = profile[16:20] if profile else colour[3:7]
    model, needed = _MODELS.get(space, ("bands", 1))
    model = model if samples.shape[2] - (alpha is not None) >= needed else "bands"
    encoding = PixelEncoding(model, None if b"pclr" in first else bits, alpha, premultiplied=kind == 2, profile=profile)
    georeferenced = any(
        (name == b"uuid" and body[:16] == _GEOJP2) or (name == b"lbl " and body[:8] == b"gml.data")
        for name, body in boxes
    )
    return RawImage(samples, encoding, geo_driver="JP2OpenJPEG" if georeferenced else None)


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the name and body of each box, and of those inside the header and association boxes."""
    while len(data) >= 16 or (len(data) >= 8 and data[:4] != b"\0\0\0\1"):
        (length, name), start = struct.unpack_from(">I4s", data), 8
        if length == 1:
            length, start = struct.unpack_from(">Q", data, 8)[0], 16
        length = max(length or len(data), start)
        yield name, data[start:length]
        if name in (b"jp2h", b"asoc"):
            yield from _boxes(data[start:length])
        data = data[length:]
