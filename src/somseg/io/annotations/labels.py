"""Read an image file as areas: by its numbers if it is a label image, and by its paints if a picture."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from somseg.core.image import is_grey
from somseg.io.annotations import paints
from somseg.io.annotations.areas import VOID, Areas, Grid, void_value
from somseg.io.annotations.paints import ADVICE, DARK, SAME_PAINT, Painting, distance
from somseg.io.annotations.rasters import Raster, read_raster, to_uint8
from somseg.io.decoding import decode_image, wrap_read_errors
from somseg.io.readers.encoding import PixelEncoding, RawImage
from somseg.io.readers.limits import UnreadableError
from somseg.results.colours import hex_code

Use = Literal["strokes", "truth", "result"]  # A result is another program's, and is taken as it is.
LOST_NUMBERS = "its lossy format has blurred its small numbers. Save it as PNG or TIFF"
_BLACK = np.zeros(3, np.uint8)


def read_labels(path: Path, grid: Grid | None, use: Use) -> Areas:
    """Read the areas in an image file, which must fit the grid if one is given."""
    raster = read_raster(path, grid)
    with wrap_read_errors(f"the annotation {path}"):
        if raster.values.shape[2] not in (1, 3):
            raise UnreadableError(f"it has {raster.values.shape[2]} bands, not one number or colour a pixel")
        if raster.lossy and 0 < raster.values.max() < DARK and raster.alpha is None:
            raise UnreadableError(LOST_NUMBERS)
        if use == "result" and not raster.lossy:
            return Areas(_label_numbers(raster))
        strokes = use == "strokes"
        if raster.has_nonzero_background(white_too=strokes) and not void_value(_unique_labels(raster.values)):
            raster = raster.apply_palette()
        if (painting := _as_painting(raster, grid, strokes)) is None:
            return _numbered_areas(raster, strokes)
        labels, colours = paints.find_paints(painting) if strokes else paints.assign_paints(painting)
    return Areas(labels, {number: hex_code(paint) for number, paint in enumerate(colours, 1)}, True, painting.lossy)


def _as_painting(raster: Raster, grid: Grid | None, strokes: bool) -> Painting | None:
    """Return the raster as a painted picture; None for a label image, and for truth whose colours are exact."""
    shown = raster.apply_palette()
    values, alpha = shown.values, shown.alpha
    if values.dtype != np.uint8 and (values.dtype != np.uint16 or values.shape[2] == 1):
        return None
    picture = to_uint8(values)
    if values.any() and picture.max() < DARK and (alpha is None or _is_hard(alpha)):
        return None
    rgb = np.repeat(picture, 3, axis=2) if picture.shape[2] == 1 else picture
    background = _find_background(rgb, alpha, raster.profile, grid) if strokes else None
    if background is not None and alpha is not None:  # It is no empty layer, so what is transparent is background too.
        picture = rgb = np.where(alpha[:, :, None] > 127, rgb, background)
        alpha = None
    if alpha is not None:
        picture = cv2.cvtColor(np.dstack([rgb, alpha]), cv2.COLOR_RGBA2mRGBA)
    blend, soft, noisy = paints.analyse_edges(picture)
    background = _BLACK if background is None else background
    on_image, soft = background.ndim == 3, soft or raster.lossy
    if on_image and raster.palette is not None and (rgb != background).mean() > 0.5:
        raise UnreadableError(f"its palette has changed the image's colours, which would pass for paint. {ADVICE}")
    if not (soft or on_image or (strokes and _is_layer(raster, alpha, background))):
        return None
    lossy = raster.lossy or (noisy and not on_image)  # A JPEG stays noisy when it is saved as PNG.
    if lossy and not on_image and _is_photo(rgb, distance(rgb, background) > DARK if alpha is None else alpha > DARK):
        raise UnreadableError(f"it looks like a photo{', but not like its image' * strokes}. {ADVICE}")
    return Painting(rgb, alpha, background, blend if soft else None, lossy)


def _is_photo(rgb: np.ndarray, painted: np.ndarray) -> bool:
    """Tell whether (H, W, 3) is grainy deep inside what is painted, where paint would be flat, or widely shaded."""
    inside = cv2.erode(painted.view(np.uint8), np.ones((17, 17), np.uint8)) > 0
    if inside.mean() < 0.02:
        return False
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)  # Lossy formats keep brightness best.
    grainy = (cv2.absdiff(grey, cv2.medianBlur(grey, 5))[inside] > 2).mean() > 0.3
    shaded = paints.local_range(grey, 2)[inside] > 1
    return bool(grainy or (inside.mean() > 0.25 and shaded.mean() > 0.8))


def _is_hard(alpha: np.ndarray) -> bool:
    return bool(((alpha == 0) | (alpha == 255)).all())


def _find_background(
    rgb: np.ndarray, alpha: np.ndarray | None, profile: bytes | None, grid: Grid | None
) -> np.ndarray | None:
    """Return what strokes were painted on, if it mostly shows: white, black, or the (H, W, 3) image itself."""
    some = np.s_[:: len(rgb) // 500 + 1, :: rgb.shape[1] // 500 + 1]
    opaque = True if alpha is None else alpha[some] == 255
    blank = np.median(rgb[some], axis=(0, 1)).astype(np.uint8)
    plain = blank.min() >= 255 - SAME_PAINT or blank.max() <= SAME_PAINT
    off = distance(rgb[some], blank if plain else _BLACK)
    if grid and grid.pixels is not None and grid.pixels.dtype.kind == "u" and grid.pixels.shape[2] in (1, 3):
        image, shown = np.broadcast_to(to_uint8(grid.pixels), rgb.shape), rgb
        if profile:  # The image's own has been applied.
            shown = decode_image(RawImage(rgb, PixelEncoding("rgb", profile=profile)), grid.name).pixels
        near = distance(shown[some], image[some])
        if ((near <= SAME_PAINT) & opaque).mean() > 0.5 and (near < off).mean() > (near > off).mean():
            return (image + (rgb.astype(np.int16) - shown)).clip(0, 255).astype(np.uint8)
    return blank if plain and ((off <= SAME_PAINT) & opaque).mean() > 0.5 else None


def _is_layer(raster: Raster, alpha: np.ndarray | None, background: np.ndarray) -> bool:
    """Tell whether strokes with hard edges are known by their colours, and not by their numbers."""
    if raster.palette is not None:
        return False
    if not _is_grey(raster.values):
        return True
    if alpha is not None:  # GDAL saves nodata as a transparent value.
        return raster.values.shape[2] > 1 or bool(((raster.values[:, :, 0] == 0) & (alpha > 0)).any())
    return background.min() > 127 and not void_value(_unique_labels(raster.values[:, :, 0]))


def _numbered_areas(raster: Raster, strokes: bool) -> Areas:
    """Read a label image's numbers, with void and nodata as `VOID`, and note the colours that show them."""
    labels = _label_numbers(raster)
    present, void = _unique_labels(labels), labels < 0
    # Among strokes, such a value may be a class, which only all the files together can show.
    if (value := void_value(present)) and _is_grey(raster.values) and (not strokes or (labels == value).mean() > 0.5):
        void |= labels == value
    if raster.missing is not None:
        void |= raster.missing
    if void.any():
        labels = np.where(void, VOID, labels.astype(np.promote_types(labels.dtype, np.int8)))
    numbers = present[present > 0].tolist()
    if raster.palette is not None:
        return Areas(labels, {number: hex_code(raster.palette[number, :3]) for number in numbers})
    greys = raster.values.dtype == np.uint8 and _is_grey(raster.values) and all(np.diff([0, *numbers]) > SAME_PAINT)
    return Areas(labels, {number: "#" + f"{number:02x}" * 3 for number in numbers} if greys else {})


def _label_numbers(raster: Raster) -> np.ndarray:
    """Return (H, W) integers: each pixel's value or packed colour, and 0 where it is transparent."""
    values = raster.values
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        raise UnreadableError("it is not a label image, which holds one whole number a pixel")
    if _is_grey(values):
        labels = values[:, :, 0]
        labels = labels if np.can_cast(labels.dtype, np.int64) else labels.astype(np.int64)
    else:
        labels = paints.pack_colours(values if values.dtype == np.uint16 else values.astype(np.uint8))
    return labels if raster.alpha is None else labels * (raster.alpha > 0)


def _is_grey(values: np.ndarray) -> bool:
    return values.shape[2] == 1 or is_grey(values)


def _unique_labels(labels: np.ndarray) -> np.ndarray:
    flat = labels.ravel()
    return np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[:1]))  # One value a run is quicker to sort.
