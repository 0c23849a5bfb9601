"""Labels drawn over their picture."""

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.core.parallel import map_row_blocks
from somseg.core.picture import Picture
from somseg.regions.labels import look_up

MASKED_GREY = 128
_LINE_WIDTH_PER = 1500  # Borders thicken by a pixel for so many pixels of the longer side.


def overlay(
    picture: Picture, regions: np.ndarray, colours: np.ndarray, opacity: float, outlines: bool = True
) -> np.ndarray:
    """Tint the picture by (H, W) regions and their (regions + 1, 3) colours; borders are white, masked pixels grey."""
    out = np.empty_like(picture.rgb)
    height, width = picture.shape
    thickness = 1 + max(height, width) // _LINE_WIDTH_PER

    def draw(rows: slice) -> None:
        tinted = cv2.addWeighted(picture.rgb[rows], 1 - opacity, paint_labels(regions[rows], colours), opacity, 0)
        if outlines:
            _draw_borders(regions, rows.start, thickness, tinted)
        if picture.mask is not None:
            tinted[~picture.mask[rows]] = MASKED_GREY
        out[rows] = tinted

    map_row_blocks(draw, picture.shape, block=1 << 18)
    return out


def grey_out_masked(picture: Picture) -> np.ndarray:
    mask = picture.mask
    return picture.rgb if mask is None else np.where(mask[:, :, None], picture.rgb, np.uint8(MASKED_GREY))


def as_colours(means: np.ndarray) -> np.ndarray:
    """Turn (labels, 3) mean colours into a (labels + 1, 3) uint8 table to paint with, grey for label 0."""
    return np.vstack([np.full(3, MASKED_GREY), means.round()]).astype(np.uint8)


def paint_labels(labels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Return `colours[labels]` as (H, W, 3) uint8. Moving each colour as one 32-bit word is quicker."""
    words = cv2.cvtColor(colours[None], cv2.COLOR_RGB2RGBA).view(np.int32).ravel()
    return cv2.cvtColor(look_up(words, labels).view(np.uint8).reshape(*labels.shape, 4), cv2.COLOR_RGBA2RGB)


def shrink(picture: np.ndarray, longest_side: int) -> np.ndarray:
    """Reduce an image so that its longer side is at most `longest_side`."""
    scale = longest_side / max(picture.shape[:2])
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    while min(picture.shape[1] / size[0], picture.shape[0] / size[1]) >= 2:  # Halving is much the fastest.
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return picture if scale >= 1 else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


@kernel
def _draw_borders(regions: np.ndarray, top: int, thickness: int, out: np.ndarray) -> None:
    """Whiten the borders of (H, W) `regions` in `out`, a (rows, W, 3) strip that starts at row `top`."""
    height, width = regions.shape
    for y in range(len(out)):
        row, below = regions[top + y], regions[min(top + y + thickness, height - 1)]
        for x in range(width):
            if row[x] != below[x] or row[x] != row[np.uint64(min(x + thickness, width - 1))]:
                out[y, x, 0] = out[y, x, 1] = out[y, x, 2] = 255
