"""Settle what a TIFF's tags leave open from a few pixels, the same for whole reads and windows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from somseg.io.readers.tiff_description import TiffDescription
from somseg.io.readers.tiff_vendors import is_from_instrument

Window = Callable[[slice, slice], np.ndarray]
_PATCHES, _SIDE = 5, 32  # The sample is a grid of this many patches each way.


def refine_description(description: TiffDescription, window: Window) -> TiffDescription:
    """Drop a false alpha or a display palette from a description, and find a Zeiss data bar.

    `window` reads (H, W, samples) for slices of rows and columns.
    """
    header, page = description.header, description.plane.series.keyframe
    encoding = header.encoding
    height, width, _ = description.plane.shape

    def sample(band: int) -> np.ndarray:
        patches = [window(rows, columns)[:, :, band] for rows in _spans(height) for columns in _spans(width)]
        return np.concatenate(patches)

    if header.geo_driver and encoding.alpha is not None and _is_data_band(sample(encoding.alpha)):
        encoding = replace(encoding, alpha=None, premultiplied=False)
    if (palette := encoding.palette) is not None:
        if is_from_instrument(page.parent):
            for_display = _is_ramp(palette) or not _is_quantised_picture(sample(0), palette)
        else:  # A map of classes has few colours.
            for_display = bool(header.geo_driver) and _is_ramp(palette) and len(np.unique(palette, axis=0)) >= 64
        if for_display:
            encoding = replace(encoding, model="bands", palette=None)
    bar_top = _zeiss_bar_top(window, height, width) if page.is_sem else description.bar_top
    return replace(description, header=replace(header, encoding=encoding), bar_top=bar_top)


def _spans(length: int) -> list[slice]:
    starts = np.linspace(0, max(length - _SIDE, 0), 2 * _PATCHES + 1)[1::2].astype(int).tolist()
    return [slice(start, min(start + _SIDE, length)) for start in starts]


def _is_data_band(alpha: np.ndarray) -> bool:
    """Tell whether samples tagged as alpha are data: GDAL so tags any fourth 8-bit band, infrared too.

    True alpha is mostly opaque, or is one value.
    """
    seen = alpha[alpha > 0]
    if alpha.dtype.kind != "u" or not seen.size or seen.min() == seen.max():
        return False
    return bool(np.isin(seen, (255, np.iinfo(alpha.dtype).max)).mean() < 0.25)


def _is_ramp(palette: np.ndarray) -> bool:
    """Tell whether an (N, 3) palette's colours mostly change at a steady rate."""
    used = palette[: np.flatnonzero(palette.any(axis=1)).max(initial=2) + 1].astype(int)  # Writers pad with black.
    return len(used) < 3 or bool(np.median(np.abs(np.diff(used, 2, axis=0)).sum(axis=1)) <= 4)


def _is_quantised_picture(indices: np.ndarray, palette: np.ndarray) -> bool:
    """Tell whether (H, W) indices and their palette are ImageJ's "8-bit Color".

    That uses most of its palette, and a jumbled table would make the colours rougher than the indices.
    """
    if 2 * len(np.unique(indices)) < len(np.unique(palette, axis=0)):
        return False
    return _roughness(palette.take(indices, axis=0, mode="clip")) < min(2 * _roughness(indices), 1)


def _roughness(values: np.ndarray) -> float:
    """Return the squared steps between neighbours over the variance: 0 if smooth, and 2 for noise."""
    values = np.atleast_3d(values).astype(float)
    return np.square(np.diff(values, axis=1)).sum() / max(np.square(values - values.mean(axis=(0, 1))).sum(), 1)


def _zeiss_bar_top(window: Window, height: int, width: int) -> int | None:
    """Find the first row of Zeiss's data bar, which no tag states: a ruled line, and then another flat shade."""
    first = height * 3 // 4
    rows = window(slice(first, height), slice(0, width))[:, :, 0]
    shades = np.median(rows, axis=1)
    flat = (rows == shades[:, None]).mean(axis=1) > 0.98
    ruled = np.flatnonzero(flat[:-1] & flat[1:] & (shades[:-1] != shades[1:]))
    return first + int(ruled[0]) if ruled.size else None
