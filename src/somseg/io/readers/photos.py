"""Read JPEG, PNG, WebP, GIF, BMP and AVIF with Pillow, each under any of their suffixes.

Pillow has no colour deeper than 8 bits. Where the header shows that it would lose some, imagecodecs decodes.
"""

import re
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image

from somseg.io.readers.encoding import ColourModel, PixelEncoding, RawImage
from somseg.io.readers.gdal_masks import read_appended_mask
from somseg.io.readers.icc import profile_for, rescale_depth
from somseg.io.readers.limits import MAX_PIXELS, UnreadableError, check_size, plane_index

_SIGNATURES = {  # By the name of Pillow's plugin.
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG",
    "WebP": rb"RIFF....WEBP",
    "Gif": rb"GIF8[79]a",
    "Bmp": rb"BM",
    "Avif": rb"....ftyp(avi[fs]|mif1|msf1)",
}
_ARRAY_MODES = "L", "LA", "La", "RGB", "RGBA", "RGBa", "CMYK", "I", "F"
_limit_lock = threading.RLock()

# Many cameras write slightly broken EXIF, and only the orientation is wanted. Set once: catching is not thread-safe.
warnings.filterwarnings(
    "ignore", "(Possibly c|C)orrupt EXIF|Truncated File Read|Metadata Warning", UserWarning, r"PIL\.TiffImagePlugin"
)


def read(path: Path, plane: int | None) -> RawImage:
    with open_photo(path) as image:
        frames = getattr(image, "n_frames", 1)
        index = plane_index(plane, frames)
        if image.format == "PNG" and _needs_libpng(path, image):
            from imagecodecs import apng_decode, png_decode

            data = path.read_bytes()
            return _to_raw(apng_decode(data, index=index) if frames > 1 else png_decode(data), image)
        if image.format == "AVIF":
            data = path.read_bytes()
            image.info["icc_profile"] = image.info.get("icc_profile") or _avif_profile(data)
            if (bits := _avif_bits(data)) > 8:
                from imagecodecs import avif_decode

                return _to_raw(rescale_depth(avif_decode(data, index=index), 2**bits - 1, 65535), image)
        if index:
            image.seek(index)
        raw = raw_from_pillow(image)
    if image.format != "JPEG":
        return raw
    if _ends_early(path, raw.samples):
        raise UnreadableError("it is damaged: its data ends before the image does")
    return replace(raw, valid=read_appended_mask(path, (image.height, image.width)))


def raw_from_pillow(image: PIL.Image.Image) -> RawImage:
    """Decode a PIL image's current frame, with any palette applied and any transparent colour masked."""
    image.load()  # First, because loading a TIFF turns it upright and drops the tag.
    plain = image
    if image.mode in ("P", "PA"):
        plain = image.copy().convert("RGBA" if image.has_transparency_data else "RGB")  # This alters the palette.
    elif image.mode == "1":
        plain = image.convert("L")
    elif image.mode not in _ARRAY_MODES and not image.mode.startswith("I;"):
        plain = image.convert("RGB")
    samples = np.atleast_3d(np.array(plain))
    key = image.info.get("transparency") if image.mode[0] != "P" and samples.shape[2] in (1, 3) else None
    valid = None if key is None else (samples != np.asarray(key)).any(axis=2)
    return _to_raw(samples, image, valid)


def _to_raw(samples: np.ndarray, image: PIL.Image.Image, valid: np.ndarray | None = None) -> RawImage:
    """Join (H, W[, samples]) decoded samples to the colour model, profile and orientation in Pillow's header."""
    samples = np.atleast_3d(samples)
    count = samples.shape[2]
    model: ColourModel = "cmyk" if image.mode == "CMYK" else "rgb" if count > 2 else "bands"
    alpha = count - 1 if count in (2, 4) and model != "cmyk" else None
    premultiplied, profile = image.mode in ("La", "RGBa"), image.info.get("icc_profile")
    encoding = PixelEncoding(model, alpha=alpha, premultiplied=premultiplied, profile=profile)
    return RawImage(samples, encoding, valid, _orientation(image))


@contextmanager
def open_photo(path: Path) -> Iterator[Any]:
    """Open a file as `PIL.Image.open` does, but with our pixel limit: Pillow's is too low for a phone's photos."""
    with path.open("rb") as file:
        with _pillow_limit(None):
            image = _open(file)
        check_size(image.height, image.width, len(image.getbands()), 2)
        # These two look at the limit again as they decode, and AVIF takes half of it.
        with _pillow_limit(2 * MAX_PIXELS) if image.format in ("AVIF", "GIF") else nullcontext():
            yield image


@contextmanager
def _pillow_limit(pixels: int | None) -> Iterator[None]:
    """Set Pillow's pixel limit for a while. It has one for the whole process, which the caller may rely on."""
    with _limit_lock:
        before, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, pixels
        try:
            yield
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = before


def _open(file: BinaryIO) -> Any:
    """Open a file with the plugin that its first bytes call for."""
    prefix = file.read(16)
    file.seek(0)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, prefix, re.DOTALL):
            # The plain JPEG class also sees only the photo in an MPO file, not its previews and depth maps.
            return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(file)
    raise UnreadableError(
        "it is not a JPEG, PNG, WebP, GIF, BMP or AVIF image. If it is another kind, correct its suffix"
    )


def _needs_libpng(path: Path, image: PIL.Image.Image) -> bool:
    """Tell whether Pillow would cut 16-bit colour, or miss the transparent value of 2-bit or 4-bit grey."""
    with path.open("rb") as file:
        bits, colour_type = file.read(26)[24:]
    return bits == 16 if colour_type else bits in (2, 4) and "transparency" in image.info


def _ends_early(path: Path, samples: np.ndarray) -> bool:
    """Tell whether a JPEG's data runs out before its (H, W, bands) samples do.

    libjpeg silently paints the rest mid-grey. Only then would more data change the image.
    """
    if not {127, 128}.issuperset(samples[-1, -1].tolist()):
        return False
    data, at = path.read_bytes(), 2
    while data[at] == 0xFF and data[at + 1] not in (0xDA, 0xFF):  # Past the headers, which may hold a thumbnail.
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    longer = data[:at] + data[at:].replace(b"\xff\xd9", bytes(range(255)) + b"\xff\xd9", 1)
    with _pillow_limit(None):
        again = _open(BytesIO(longer))
    return not np.array_equal(np.atleast_3d(again), samples)


def _avif_bits(data: bytes) -> int:
    flags = data[data.index(b"av1C") + 6]  # The third byte of the codec's configuration.
    return 8 if not flags & 0x40 else 12 if flags & 0x20 else 10


def _avif_profile(data: bytes) -> bytes | None:
    """Make a profile for a gamut that is named by number, which Pillow does not pass on."""
    at = data.find(b"colrnclx")
    return None if at < 0 else profile_for(*struct.unpack_from(">2H", data, at + 8))


def _orientation(image: PIL.Image.Image) -> int:
    try:
        return int(PIL.Image.Image.getexif(image).get(0x0112, 1))  # PNG's own method would decode the pixels again.
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        return 1  # Damaged EXIF does not spoil the photo.
