"""Gather all that a TIFF says about one plane, without reading a pixel."""

from dataclasses import dataclass, replace

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from somseg.io.readers.encoding import SAMPLES_USED, ColourModel, PixelEncoding, RawImage
from somseg.io.readers.limits import UnreadableError
from somseg.io.readers.tiff_codecs import JPEG_2000S, JPEGS, needs_libtiff
from somseg.io.readers.tiff_metadata import band_names, gdal_items, nodata
from somseg.io.readers.tiff_planes import TiffPlane, find_plane
from somseg.io.readers.tiff_vendors import is_from_instrument, pixel_size, stated_bar_top

_MODELS: dict[int, ColourModel] = {
    PHOTOMETRIC.MINISWHITE: "inverted",
    PHOTOMETRIC.MINISBLACK: "bands",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.PALETTE: "palette",
    PHOTOMETRIC.MASK: "bands",
    PHOTOMETRIC.SEPARATED: "cmyk",
    PHOTOMETRIC.YCBCR: "ycbcr",
    PHOTOMETRIC.CIELAB: "lab",
    PHOTOMETRIC.LINEAR_RAW: "bands",
}
_GEO_TAGS = 33922, 34264  # Tie points, or a whole transform.
_ORIENTATION = 274


@dataclass(frozen=True, eq=False)
class TiffDescription:
    """Holds one plane's layout and metadata."""

    plane: TiffPlane
    header: RawImage  # The metadata, with empty samples of the right type.
    mask_page: TiffPage | None
    bar_top: int | None  # The first row of an instrument's data bar.

    def to_raw(self, samples: np.ndarray, valid: np.ndarray | None, rows: slice) -> RawImage:
        """Join the metadata to an (H, W, samples) window that spans `rows`, and mask any data bar in it."""
        if self.bar_top is not None and rows.stop > self.bar_top:
            valid = np.ones(samples.shape[:2], bool) if valid is None else valid != 0
            valid[max(self.bar_top - rows.start, 0) :] = False
        return replace(self.header, samples=samples, valid=valid)


def describe(file: TiffFile, plane: int | None) -> TiffDescription:
    """Describe the plane of a file that has that number, from 1."""
    found = find_plane(file, plane)
    page = found.series.keyframe
    if page.dtype is None or page.dtype.kind not in "buif":
        raise UnreadableError("its samples are not real numbers of a known type")
    header = RawImage(
        np.empty((0, 0, found.shape[2]), page.dtype),
        _pixel_encoding(page, found.shape[2]),
        orientation=int(page.tags.valueof(_ORIENTATION, 1)),
        pixel_size=pixel_size(found),
        band_names=band_names(file, found),
        geo_driver="GTiff" if any(code in file.pages.first.tags for code in _GEO_TAGS) else None,
        position=found.position,
    )
    return TiffDescription(found, header, _mask_page(file, found), stated_bar_top(page))


def _pixel_encoding(page: TiffPage, count: int) -> PixelEncoding:
    """Work out from a page's tags what each pixel's `count` samples stand for."""
    if needs_libtiff(page):  # It converts the colours.
        is_colour = page.samplesperpixel >= 3
        return PixelEncoding("rgb" if is_colour else "bands", nodata=nodata(page), profile=page.iccprofile)
    # Scientific writers often leave the tag out, which tifffile takes as min-is-white.
    model = _MODELS.get(page.photometric) if "PhotometricInterpretation" in page.tags else "bands"
    if model is None:
        name = getattr(page.photometric, "name", page.photometric)
        raise UnreadableError(f"its colours are stored as {name}. Save it as RGB or grey")
    if model == "ycbcr" and page.compression in JPEGS + JPEG_2000S and page.planarconfig == 1:
        model = "rgb"  # The codec converts.
    if count < SAMPLES_USED.get(model, 1) or (count > page.samplesperpixel and model != "rgb"):
        model = "bands"  # A palette on channels only tints them for display.
    if model == "inverted" and (page.sampleformat != 1 or is_from_instrument(page.parent)):
        model = "bands"  # These are measurements, and only shown inverted.
    palette = None
    if model == "palette" and page.colormap is not None:
        colours = page.colormap.T
        palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)  # Some writers store 8 bits.
    elif model == "palette":
        model = "bands"
    alpha, kind = _alpha(page) if count == page.samplesperpixel > 1 else (None, 0)
    bits = page.bitspersample if isinstance(page.bitspersample, int) else None
    return PixelEncoding(model, bits, alpha, kind == 1, nodata(page), palette, page.iccprofile)


def _alpha(page: TiffPage) -> tuple[int | None, int]:
    """Return which sample is alpha, and 1 if it is premultiplied or else 2; (None, 0) if there is none."""
    roles = gdal_items(page, "colorinterp")  # GDAL notes here where the TIFF's own tag is wrong.
    for sample, kind in enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)):
        if roles.get(str(sample), "Alpha" if kind in (1, 2) else "").lower() == "alpha":
            return sample, kind or 2
    return None, 0


def _mask_page(file: TiffFile, plane: TiffPlane) -> TiffPage | None:
    """Find the page that holds a plane's transparency mask, if any."""
    if plane.pages is not None:
        return None
    pages = (level.keyframe for series in file.series for level in series.levels)
    masks = (page for page in pages if page.is_mask and page is not plane.series.keyframe)
    return next((page for page in masks if page.shape == plane.shape[:2]), None)
