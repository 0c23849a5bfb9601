"""Refuse files from their header alone, before memory is taken."""

from somseg.core.image import MAX_BANDS

MAX_PIXELS = 500_000_000
MAX_BYTES = 4 * 2**30
_WAY_FORWARD = "Scale it down, or give it as a tiled TIFF to somseg segment or classify, which work tile by tile"


class UnreadableError(Exception):
    """Says why a file is refused, in words that complete "Cannot read FILE: "."""


def check_size(height: int, width: int, bands: int, sample_bytes: int) -> None:
    """Refuse an image that is empty, or too large to hold in memory."""
    size = f"{width} x {height} pixels"
    if height * width * bands == 0:
        raise UnreadableError("it has no pixels")
    if height * width > MAX_PIXELS:
        raise UnreadableError(f"it claims {size}, over the limit of {MAX_PIXELS:,}. {_WAY_FORWARD}")
    if bands > MAX_BANDS:
        raise UnreadableError(f"it has {bands} bands, over the limit of {MAX_BANDS}. Save it with fewer")
    if (needed := height * width * bands * sample_bytes) > MAX_BYTES:
        raise UnreadableError(
            f"it claims {size} that take {needed / 2**30:.1f} GiB, over the limit of "
            f"{MAX_BYTES // 2**30} GiB. {_WAY_FORWARD}"
        )


def plane_index(plane: int | None, count: int) -> int:
    """Check the user's plane, which counts from 1, against `count` planes, and return its index from 0."""
    if plane is None and count > 1:
        raise UnreadableError(f"it is a stack of {count} planes. Choose one with --plane, from 1 to {count}")
    if plane is not None and plane > count:
        raise UnreadableError(f"--plane is {plane}, but it has only {count} plane{'s' * (count > 1)}")
    return 0 if plane is None else int(plane) - 1
