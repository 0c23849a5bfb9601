"""Gradients and oriented energy."""

import cv2
import numpy as np

from somseg.core.kernels.jit import kernel

ORIENTED_PLANES = 5


def _pad_edges(plane: np.ndarray, right: int = 1, bottom: int = 1) -> np.ndarray:
    return cv2.copyMakeBorder(plane, 1, bottom, 1, right, cv2.BORDER_REPLICATE)


def oriented_energy(grey: np.ndarray, whole_numbers: bool = False) -> np.ndarray:
    """Measure change in four directions and spottiness in an (H, W) uint8 image, pooled over 2 x 2 pixels.

    Returns (5, H/2, W/2) float32, or ten times that as uint16 if `whole_numbers`.
    """
    height, width = grey.shape
    out = np.empty((ORIENTED_PLANES, (height + 1) // 2, (width + 1) // 2), np.uint16 if whole_numbers else np.float32)
    rows = np.empty((ORIENTED_PLANES, 2 * out.shape[2]), np.int16)
    _fill_energy(_pad_edges(grey, 1 + width % 2, 1 + height % 2), rows, np.float32(1 if whole_numbers else 0.1), out)
    return out


def gradient_sizes(lab: np.ndarray, out: np.ndarray) -> None:
    """Write to (2, H, W) `out` the gradient magnitudes of (3, H, W) Lab: of lightness, and of a and b together."""
    _fill_gradients(_pad_edges(lab[0]), _pad_edges(lab[1]), _pad_edges(lab[2]), out[0], out[1])


@kernel
def _fill_energy(grey: np.ndarray, rows: np.ndarray, gain: float, out: np.ndarray) -> None:
    """Fill (5, h, w) `out` from the padded (2 h + 2, 2 w + 2) image. `rows` is (5, 2 w) int16 scratch space."""
    across, down, falling, rising, spots = rows[0], rows[1], rows[2], rows[3], rows[4]
    short = np.int16
    for y in range(out.shape[1]):
        a, b, c, d = grey[2 * y], grey[2 * y + 1], grey[2 * y + 2], grey[2 * y + 3]
        for x in range(len(across)):
            across[x] = abs(short(short(b[x + 2]) - short(b[x]))) + abs(short(short(c[x + 2]) - short(c[x])))
        for x in range(len(across)):
            down[x] = abs(short(short(c[x + 1]) - short(a[x + 1]))) + abs(short(short(d[x + 1]) - short(b[x + 1])))
        for x in range(len(across)):
            falling[x] = abs(short(short(c[x + 2]) - short(a[x]))) + abs(short(short(d[x + 2]) - short(b[x])))
        for x in range(len(across)):
            rising[x] = abs(short(short(c[x]) - short(a[x + 2]))) + abs(short(short(d[x]) - short(b[x + 2])))
        for x in range(len(across)):
            upper = short(4 * short(b[x + 1]) - short(b[x] + b[x + 2] + a[x + 1] + c[x + 1]))
            lower = short(4 * short(c[x + 1]) - short(c[x] + c[x + 2] + b[x + 1] + d[x + 1]))
            spots[x] = short(abs(upper) + abs(lower)) >> 1
        for plane in range(len(out)):
            row, out_row = rows[plane], out[plane, y]
            for x in range(len(out_row)):
                out_row[x] = np.float32(np.int32(row[2 * x] + row[2 * x + 1])) * gain


@kernel
def _fill_gradients(light: np.ndarray, a: np.ndarray, b: np.ndarray, of_light: np.ndarray, of_hue: np.ndarray) -> None:
    """Fill two (H, W) planes from three padded (H + 2, W + 2) ones, by central differences."""
    for y in range(len(of_light)):
        up, row, down, out_row = light[y], light[y + 1], light[y + 2], of_light[y]
        for x in range(len(out_row)):
            dx, dy = row[x + 2] - row[x], down[x + 1] - up[x + 1]
            out_row[x] = np.sqrt(dx * dx + dy * dy)
        up, row, down, out_row = a[y], a[y + 1], a[y + 2], of_hue[y]
        up_b, row_b, down_b = b[y], b[y + 1], b[y + 2]
        for x in range(len(out_row)):
            dx, dy = row[x + 2] - row[x], down[x + 1] - up[x + 1]
            ex, ey = row_b[x + 2] - row_b[x], down_b[x + 1] - up_b[x + 1]
            out_row[x] = np.sqrt(dx * dx + dy * dy + ex * ex + ey * ey)
