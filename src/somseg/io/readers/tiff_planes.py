"""Tell which pages of a TIFF are bands, which are planes of a stack, and which only accompany them."""

from dataclasses import dataclass
from math import prod

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage, TiffPageSeries

from somseg.io.readers.limits import UnreadableError, plane_index

Page = TiffPage | TiffFrame
_ONE_SERIES = "svs", "ndpi", "bif", "qpi", "philips", "lsm"  # The others are labels, macros and thumbnails.
_ASSOCIATED_IMAGES = "label", "macro", "thumbnail", "overview", "label image", "macro image"


@dataclass(frozen=True, eq=False)
class TiffPlane:
    """Says where one (H, W, samples) image lies among a file's pages."""

    series: TiffPageSeries
    axes: str  # The series', in tifffile's letters.
    shape: tuple[int, int, int]  # Height, width and samples, as stored.
    pages: tuple[tuple[int, int], ...] | None  # Each channel's page and depth in it; None for the whole series.
    position: tuple[int, int] | None = None  # In a stack: (z, t), from 0.

    @property
    def page_numbers(self) -> list[int]:
        return list(range(len(self.series))) if self.pages is None else [page for page, _ in self.pages]


def find_plane(file: TiffFile, plane: int | None) -> TiffPlane:
    """Find a plane by its number, which counts from 1 in the order of the file."""
    images = _image_series(file)
    counts = [prod(n for axis, n in _sizes(series) if axis not in "YXCS") for series in images]
    if plane is None and counts == [1, 1] and images[1].keyframe.is_sis and not images[0].keyframe.is_sis:
        plane = 1  # Olympus saves the image as shown, and then the camera's own values.
    index = plane_index(plane, sum(counts))
    which = int(np.searchsorted(np.cumsum(counts), index, side="right"))
    series, sizes = images[which], _sizes(images[which])
    shape = dict(sizes)["Y"], dict(sizes)["X"], prod(n for axis, n in sizes if axis in "CS")
    axes, index = "".join(axis for axis, _ in sizes), index - sum(counts[:which])
    if counts[which] == 1:
        return TiffPlane(series, axes, shape, None)
    stacked = [(axis, size) for axis, size in sizes if axis not in "YXCS"]
    at = {axis: int(i) for (axis, _), i in zip(stacked, np.unravel_index(index, [n for _, n in stacked]), strict=True)}
    position = (at.get("Z", 0), at.get("T", 0)) if {"Z", "T"} & set(at) else (0, index)
    return TiffPlane(series, axes, shape, _pages(series, index), position)


def open_page(page: Page | None) -> Page:
    """Make a page of a series ready to be read, and return it."""
    if page is None:
        raise UnreadableError("some of its planes are missing, or are in another file that is")
    page.parent.filehandle.open()  # tifffile closes the other files of a multi-file series.
    return page


def _sizes(series: TiffPageSeries) -> list[tuple[str, int]]:
    """Return the letter and length of each axis of a series."""
    axes, shape = series.axes, series.shape
    if series.kind == "shaped" and axes == "QYX" and shape[2] <= 16 < min(shape[:2]):
        axes = "YXS"  # Told nothing, tifffile saves an (H, W, bands) array with a page for each row.
    return list(zip(axes, shape, strict=True))


def _pages(series: TiffPageSeries, index: int) -> tuple[tuple[int, int], ...]:
    """Return the page, and the depth in it, of each channel of the plane with that index."""
    depth = series.keyframe.imagedepth
    count = series.size // series.keyframe.size * depth
    outer: list[tuple[str, int]] = []
    for axis, size in _sizes(series):
        if prod(n for _, n in outer) < count:
            outer.append((axis, size))
        elif axis not in "YXCS" and size > 1:
            outer = []
            break
    if prod(n for _, n in outer) != count or not outer or any(axis in "YX" for axis, _ in outer):
        raise UnreadableError(f"its axes are in the order {series.axes}. Save it with a page for each plane")
    channels = [i for i, (axis, _) in enumerate(outer) if axis in "CS"]
    grid = np.moveaxis(np.arange(count).reshape([n for _, n in outer]), channels, range(-len(channels), 0))
    row = grid.reshape(-1, prod(outer[i][1] for i in channels))[index]
    return tuple(divmod(int(number), depth) for number in row)


def _image_series(file: TiffFile) -> list[TiffPageSeries]:
    """List the series that are images, as against labels, masks, thumbnails and overviews."""
    if not file.series:
        raise UnreadableError("it holds no image")
    if file.series[0].kind in _ONE_SERIES:
        return file.series[:1]
    images = [
        series
        for series in file.series
        if not (series.keyframe.is_reduced or series.keyframe.is_mask or series.name.lower() in _ASSOCIATED_IMAGES)
    ] or file.series[:1]
    images = [series for series in images if not series.keyframe.is_subifd] or images
    return [series for series in images if not _is_preview(series, images[0])]


def _is_preview(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    """Tell a thumbnail or overview by its proportions, which are the image's, since not every writer flags them."""
    small, large = series.keyframe, main.keyframe
    scale = small.imagewidth / max(large.imagewidth, 1)
    return series.kind != "ome" and scale <= 0.55 and abs(small.imagelength - scale * large.imagelength) <= 1.5
