"""All that a TIFF says about one plane, without reading a pixel."""

from dataclasses import dataclass

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from somseg.io.readers.encoding import SAMPLES_USED, ColourModel, PixelEncoding
from somseg.io.readers.limits import UnreadableError
from somseg.io.readers.raw import RawImage
from somseg.io.readers.tiff_codecs import JPEG_2000S, JPEGS, needs_libtiff
from somseg.io.readers.tiff_metadata import band_names, gdal_items, nodata
from somseg.io.readers.tiff_planes import TiffPlane, find_plane
from somseg.io.readers.tiff_vendors import from_instrument, pixel_size, stated_bar_top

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
    plane: TiffPlane
    dtype: np.dtype
    meaning: PixelEncoding
    mask_page: TiffPage | None
    orientation: int
    pixel_size: tuple[float, float] | None
    band_names: tuple[str, ...] | None
    geo_driver: str | None  # For `places.read_place`.
    bar_top: int | None  # The first row of an instrument's data bar.

    def stored(self, samples: np.ndarray, valid: np.ndarray | None, rows: slice) -> RawImage:
        """An (H, W, samples) window that spans those rows, and where it has data, with their description."""
        if self.bar_top is not None and rows.stop > self.bar_top:
            valid = np.ones(samples.shape[:2], bool) if valid is None else valid != 0
            valid[max(self.bar_top - rows.start, 0) :] = False
        about = self.orientation, self.pixel_size, self.band_names, self.geo_driver
        return RawImage(samples, self.meaning, valid, *about, position=self.plane.position)


def describe(file: TiffFile, plane: int | None) -> TiffDescription:
    found = find_plane(file, plane)
    page = found.series.keyframe
    if page.dtype is None or page.dtype.kind not in "buif":
        raise UnreadableError("its samples are not real numbers of a known type")
    placed = any(code in file.pages.first.tags for code in _GEO_TAGS)
    return TiffDescription(
        found,
        page.dtype,
        _meaning(page, found.shape[2]),
        _mask_page(file, found),
        int(page.tags.valueof(_ORIENTATION, 1)),
        pixel_size(found),
        band_names(file, found),
        "GTiff" if placed else None,
        stated_bar_top(page),
    )


def _meaning(page: TiffPage, count: int) -> PixelEncoding:
    if needs_libtiff(page):  # It converts the colours.
        return PixelEncoding(
            "rgb" if page.samplesperpixel >= 3 else "bands", nodata=nodata(page), profile=page.iccprofile
        )
    # Scientific writers often leave the tag out, which tifffile takes as min-is-white.
    model = _MODELS.get(page.photometric) if "PhotometricInterpretation" in page.tags else "bands"
    if model is None:
        name = getattr(page.photometric, "name", page.photometric)
        raise UnreadableError(f"its colours are stored as {name}. Save it as RGB or grey")
    if model == "ycbcr" and page.compression in JPEGS + JPEG_2000S and page.planarconfig == 1:
        model = "rgb"  # The codec converts.
    if count < SAMPLES_USED.get(model, 1) or (count > page.samplesperpixel and model != "rgb"):
        model = "bands"  # A palette on channels only tints them for display.
    if model == "inverted" and (page.sampleformat != 1 or from_instrument(page.parent)):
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
    """Which sample it is, and 1 if it is premultiplied or else 2."""
    roles = gdal_items(page, "colorinterp")  # GDAL notes here where the TIFF's own tag is wrong.
    for sample, kind in enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)):
        if roles.get(str(sample), "Alpha" if kind in (1, 2) else "").lower() == "alpha":
            return sample, kind or 2
    return None, 0


def _mask_page(file: TiffFile, plane: TiffPlane) -> TiffPage | None:
    if plane.pages is not None:
        return None
    pages = (level.keyframe for series in file.series for level in series.levels)
    masks = (page for page in pages if page.is_mask and page is not plane.series.keyframe)
    return next((page for page in masks if page.shape == plane.shape[:2]), None)
