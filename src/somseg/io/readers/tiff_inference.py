"""What a TIFF's tags leave open, settled by a few of its pixels. Whole reads and windows look at the same ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from somseg.io.readers.tiff_description import TiffDescription
from somseg.io.readers.tiff_vendors import from_instrument

Window = Callable[[slice, slice], np.ndarray]
_PATCHES, _SIDE = 5, 32  # The sample is a grid of this many patches each way.


def refined(about: TiffDescription, window: Window) -> TiffDescription:
    """The description with a false alpha or a display palette dropped, and with a Zeiss data bar found."""
    meaning, page = about.meaning, about.plane.series.keyframe
    height, width, _ = about.plane.shape

    def sample(band: int) -> np.ndarray:
        patches = [window(rows, columns)[:, :, band] for rows in _spans(height) for columns in _spans(width)]
        return np.concatenate(patches)

    if about.geo_driver and meaning.alpha is not None and _is_measured(sample(meaning.alpha)):
        meaning = replace(meaning, alpha=None, premultiplied=False)
    if (palette := meaning.palette) is not None:
        if from_instrument(page.parent):
            for_display = _is_ramp(palette) or not _is_quantised_picture(sample(0), palette)
        else:  # A map of classes has few colours.
            for_display = bool(about.geo_driver) and _is_ramp(palette) and len(np.unique(palette, axis=0)) >= 64
        if for_display:
            meaning = replace(meaning, model="bands", palette=None)
    bar_top = _zeiss_bar_top(window, height, width) if page.is_sem else about.bar_top
    return replace(about, meaning=meaning, bar_top=bar_top)


def _spans(length: int) -> list[slice]:
    starts = np.linspace(0, max(length - _SIDE, 0), 2 * _PATCHES + 1)[1::2].astype(int).tolist()
    return [slice(start, min(start + _SIDE, length)) for start in starts]


def _is_measured(alpha: np.ndarray) -> bool:
    """GDAL tags any fourth 8-bit band as alpha, infrared too. True alpha is mostly opaque, or is one value."""
    seen = alpha[alpha > 0]
    if alpha.dtype.kind != "u" or not seen.size or seen.min() == seen.max():
        return False
    return bool(np.isin(seen, (255, np.iinfo(alpha.dtype).max)).mean() < 0.25)


def _is_ramp(palette: np.ndarray) -> bool:
    """Whether the colours mostly change at a steady rate."""
    used = palette[: np.flatnonzero(palette.any(axis=1)).max(initial=2) + 1].astype(int)  # Writers pad with black.
    return len(used) < 3 or bool(np.median(np.abs(np.diff(used, 2, axis=0)).sum(axis=1)) <= 4)


def _is_quantised_picture(indices: np.ndarray, palette: np.ndarray) -> bool:
    """ImageJ's "8-bit Color" uses most of its palette, which a jumbled table would make rougher than the indices."""
    if 2 * len(np.unique(indices)) < len(np.unique(palette, axis=0)):
        return False
    return _roughness(palette.take(indices, axis=0, mode="clip")) < min(2 * _roughness(indices), 1)


def _roughness(values: np.ndarray) -> float:
    """The squared steps between neighbours, over the variance: 0 if smooth, and 2 for noise."""
    values = np.atleast_3d(values).astype(float)
    return np.square(np.diff(values, axis=1)).sum() / max(np.square(values - values.mean(axis=(0, 1))).sum(), 1)


def _zeiss_bar_top(window: Window, height: int, width: int) -> int | None:
    """Zeiss does not state it. Its bar is a box drawn over the image: a ruled line, and then another flat shade."""
    first = height * 3 // 4
    rows = window(slice(first, height), slice(0, width))[:, :, 0]
    shades = np.median(rows, axis=1)
    flat = (rows == shades[:, None]).mean(axis=1) > 0.98
    ruled = np.flatnonzero(flat[:-1] & flat[1:] & (shades[:-1] != shades[1:]))
    return first + int(ruled[0]) if ruled.size else None
