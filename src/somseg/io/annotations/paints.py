"""Find which paints a picture holds, under soft brush edges and the noise of lossy formats."""

from dataclasses import dataclass
from itertools import chain, product

import cv2
import numpy as np

from somseg.classes.scorer import MAX_CLASSES
from somseg.io.annotations.areas import VOID
from somseg.io.readers.limits import UnreadableError

SAME_PAINT, _SAME_LOSSY_PAINT = 24, 40  # Colours within so many levels in each band are one paint.
DARK = 32  # Nobody paints more faintly than this.
ADVICE = "Paint on an empty layer, one colour a class"
_DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Painting:
    """Holds a picture whose colours stand for classes."""

    rgb: np.ndarray  # (H, W, 3) uint8.
    alpha: np.ndarray | None
    background: np.ndarray  # What was painted on, if it is opaque: one colour, or the (H, W, 3) image.
    blend: np.ndarray | None  # As `analyse_edges` gives it. None if edges are hard, so that even one pixel is meant.
    lossy: bool

    @property
    def tolerance(self) -> int:
        return _SAME_LOSSY_PAINT if self.lossy else SAME_PAINT


def distance(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the greatest difference in any band between (..., 3) uint8 colours."""
    return np.maximum.reduce([np.abs(colours[..., i].astype(np.int16) - others[..., i]) for i in range(3)])


def local_range(values: np.ndarray, radius: int = 1) -> np.ndarray:
    """Return the greatest less the least of (H, W) values in the square around each pixel, which is 0 where flat."""
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, _SQUARE, iterations=radius)


def pack_colours(colours: np.ndarray) -> np.ndarray:
    """Pack each of (..., bands) colours into one integer, in the order of their colour codes."""
    out = np.zeros(colours.shape[:-1], np.int32 if colours.shape[-1] * colours.itemsize < 4 else np.int64)
    for band in np.moveaxis(colours, -1, 0):
        out <<= 8 * colours.itemsize
        out |= band
    return out


def analyse_edges(picture: np.ndarray) -> tuple[np.ndarray, bool, bool]:
    """Return which pixels of (H, W, bands) uint8 blend their neighbours, whether it is soft, and whether noisy.

    It is soft if most of its colours occur only as blends, and noisy if many others occur only in specks.
    """
    codes, padded = pack_colours(picture), np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge")
    around, (height, width) = np.pad(codes, 1, "edge"), codes.shape
    thin, blend, steep = np.zeros((3, height, width), bool)
    for dy, dx in _DIRECTIONS:
        before, after = (around[1 + s * dy :, 1 + s * dx :][:height, :width] for s in (-1, 1))
        y, x = np.nonzero((codes != before) & (codes != after))
        here = picture[y, x].astype(np.float32)
        rise, rest = here - padded[y + 1 - dy, x + 1 - dx], padded[y + 1 + dy, x + 1 + dx] - here
        dot, first, second = (np.einsum("ij,ij->i", a, b) for a, b in ((rise, rest), (rise, rise), (rest, rest)))
        thin[y, x] = True
        between = dot > 0.9 * np.sqrt(first * second)
        blend[y, x] |= between
        steep[y, x] |= between & (np.minimum(first, second) > 20 * picture.shape[2])
    if not thin.any():
        return blend, False, False
    colours, counts = np.unique(codes, return_counts=True)
    indices = (np.searchsorted(colours, codes[where]) for where in (blend, thin))
    blends, specks = (np.bincount(index, minlength=len(colours)) > 0.75 * counts for index in indices)
    noisy = np.count_nonzero(specks & ~blends) > max(16, len(colours) / 3)
    return steep, bool(noisy or blends.sum() >= max(3, len(colours) / 3)), bool(noisy)


def find_paints(painting: Painting) -> tuple[np.ndarray, np.ndarray]:
    """Return (H, W) labels from 1 for the pixels that are plainly of one paint, and the (N, 3) paints."""
    rgb, painted, blend = _separate_strokes(painting)
    labels, paints = np.zeros(painted.shape, np.uint8), list[np.ndarray]()
    y, x = np.nonzero(painted)
    colours, core = rgb[y, x], np.ones(len(y), bool) if blend is None else ~blend[y, x]
    untried, clear = core.copy(), core.copy()  # Clear of the rims of the paints found so far.
    while (untried & clear).any():
        paint = _commonest_colour(colours[untried & clear], painting.lossy)
        same = np.flatnonzero((distance(colours, paint) <= painting.tolerance) & (labels[y, x] == 0))
        untried[same] = False
        if blend is not None:
            same = same[_in_strokes(y[same], x[same], core[same], clear[same], 6 if painting.lossy else 1)]
        if len(same):
            paints.append(paint)
            if len(paints) > MAX_CLASSES:
                raise UnreadableError(f"it has over {MAX_CLASSES} colours. {ADVICE}")
            labels[y[same], x[same]] = len(paints)
            if blend is not None:
                clear &= cv2.dilate(labels, _SQUARE, iterations=3)[y, x] == 0
    found = np.array(paints, np.uint8).reshape(-1, 3)
    _check_found(painting, painted, labels, found)
    return labels, found


def assign_paints(painting: Painting) -> tuple[np.ndarray, np.ndarray]:
    """Do as `find_paints`, but give each pixel of an edge to the likest paint around it, or to the background."""
    labels, paints = find_paints(painting)
    if painting.lossy or not np.ptp(paints, axis=1).any():
        # A paint that is nowhere solid is two others smeared together, or the hair and haze of a feathered mask.
        values = labels if painting.lossy else painting.rgb[:, :, 0]
        flat = local_range(values) == 0
        if (solid := (np.bincount(labels.ravel(), flat.ravel()) > 0.2 * np.bincount(labels.ravel()))[1:]).any():
            labels, paints = np.append(0, solid.cumsum() * solid)[labels], paints[solid]
    if painting.alpha is None:
        unsure = distance(painting.rgb, painting.background) > painting.tolerance
    else:
        unsure = painting.alpha > painting.alpha.max() // 2
    labels = np.where(unsure & (labels == 0), VOID, labels.astype(np.int16))
    y, x = np.nonzero(labels == VOID)
    colours, table = painting.rgb[y, x].astype(np.float32), np.vstack([painting.background, paints])
    around = (
        (labels[(y + dy * reach).clip(0, len(labels) - 1), (x + dx * reach).clip(0, labels.shape[1] - 1)], abs(reach))
        for (dy, dx), reach in product(_DIRECTIONS, (1, -1, 2, -2, 4, -4, 8, -8, 16, -16))
    )
    anywhere = ((np.int16(number), 16) for number in range(len(table)))  # A speck has none of its paint around it.
    least, best = np.full(len(y), np.inf), np.zeros(len(y), np.int16)
    for near, reach in chain(around, anywhere):
        cost = np.where(near == VOID, np.inf, np.linalg.norm(colours - table[near], axis=1) + 8 * reach)
        best, least = np.where(cost < least, near, best), np.minimum(cost, least)
    labels[y, x] = best
    if painting.lossy:
        inside = local_range(labels, 3)[y, x] == 0
        if np.count_nonzero(inside & (distance(painting.rgb[y, x], table[best]) > 60)) > max(50, len(y) / 10):
            raise UnreadableError("its lossy format has smeared its thin parts. Save it as PNG or TIFF")
    return labels, paints


def _separate_strokes(painting: Painting) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the denoised (H, W, 3) colours, where they are painted, and the blends with the strokes' rims."""
    rgb, alpha, blend, on_image = painting.rgb, painting.alpha, painting.blend, painting.background.ndim == 3
    if alpha is None:
        strength = distance(rgb, painting.background).astype(np.uint8)
        painted = strength > (painting.tolerance if on_image or blend is not None else 0)
    else:  # Each stroke has its own opacity, and ends at half of it.
        strength, painted = alpha, alpha > min(DARK, alpha.max() // 2)
        if blend is not None:
            painted &= alpha > cv2.dilate(alpha, _SQUARE, iterations=12) // 2
    if painting.lossy and alpha is None:  # Ringing is smoothed away within strokes that are wide enough.
        wide = cv2.erode(painted.view(np.uint8), _SQUARE) > 0
        rgb = np.where(wide[:, :, None], cv2.medianBlur(rgb, 3), rgb)
        strength = np.where(wide, cv2.medianBlur(strength, 3), strength)
    if blend is not None and not on_image:  # What lies beside stronger paint is its rim.
        rise = cv2.dilate(strength, _SQUARE, iterations=2) - strength
        blend = blend | (rise > (SAME_PAINT if painting.lossy else SAME_PAINT // 2))
    return rgb, painted, blend


def _check_found(painting: Painting, painted: np.ndarray, labels: np.ndarray, paints: np.ndarray) -> None:
    """Refuse what would give too few classes or too many."""
    assigned, count = labels[painted], len(paints) + 1
    parts = cv2.connectedComponents(painted.view(np.uint8))[1][painted]
    if painting.blend is not None and ((np.bincount(parts) > 50) & (np.bincount(parts, assigned) == 0)).any():
        raise UnreadableError("some strokes are too thin or faint to tell their colour. Use a wider brush, and PNG")
    if painting.background.ndim == 3 and len(paints):
        # Where the image mixes with a paint, that comes out as several colours, none of them flat.
        flat = distance(painting.rgb[painted], paints[assigned.astype(int) - 1]) <= 20 * painting.lossy
        first = np.full(parts.max() + 1, count)
        np.minimum.at(first, parts[assigned > 0], assigned[assigned > 0])
        if painting.lossy:
            flat &= local_range(labels)[painted] == 0
        shares = np.bincount(assigned, flat, count)[1:] / np.bincount(assigned, minlength=count)[1:]
        alone = np.isin(np.arange(1, count), first)  # One that is always beside an earlier one may be its blend.
        if (shares < np.where(alone, 0.08, 0.4)).any() or (painting.lossy and (assigned > 0).mean() < 1 / 3):
            raise UnreadableError(f"the image shows through its strokes, or they are too thin. {ADVICE}")


def _commonest_colour(colours: np.ndarray, lossy: bool) -> np.ndarray:
    """Return the commonest of (N, 3) colours, pooling near ones if the format is lossy."""
    colours = colours[:: len(colours) // 100_000 + 1]
    bins = pack_colours(colours >> 4 if lossy else colours)
    distinct, counts = np.unique(bins, return_counts=True)
    return np.median(colours[bins == distinct[counts.argmax()]], axis=0).astype(np.uint8)


def _in_strokes(y: np.ndarray, x: np.ndarray, core: np.ndarray, clear: np.ndarray, least: int) -> np.ndarray:
    """Tell which of N pixels of one colour form strokes, as against the rims of other paints or specks of noise.

    `core` marks those that are no blend, and `clear` those of them that are far from the paints found so far. A
    connected part needs `least` clear pixels.
    """
    y, x = y - y.min(), x - x.min()
    canvas = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    canvas[y, x] = 1
    parts = cv2.connectedComponents(canvas)[1][y, x]
    sizes, cores, clears = (np.bincount(parts, weights) for weights in (None, core, clear))
    return ((clears >= least) & (clears >= 0.4 * cores) & (cores >= 0.1 * sizes))[parts]
