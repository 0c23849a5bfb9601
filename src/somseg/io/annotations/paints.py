"""Which paints a picture holds, under soft brush edges and the noise of lossy formats."""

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
    rgb: np.ndarray  # (H, W, 3) uint8.
    alpha: np.ndarray | None
    ground: np.ndarray  # What was painted on, if it is opaque: one colour, or the (H, W, 3) image.
    blend: np.ndarray | None  # As `edges` gives it. None if edges are hard, so that even one pixel is meant.
    lossy: bool

    @property
    def tolerance(self) -> int:
        return _SAME_LOSSY_PAINT if self.lossy else SAME_PAINT


def distance(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The greatest difference in any band, along the last axis."""
    return np.maximum.reduce([np.abs(colours[..., i].astype(np.int16) - others[..., i]) for i in range(3)])


def packed(colours: np.ndarray) -> np.ndarray:
    """One number a colour, in the order of their colour codes."""
    out = np.zeros(colours.shape[:-1], np.int32 if colours.shape[-1] * colours.itemsize < 4 else np.int64)
    for band in np.moveaxis(colours, -1, 0):
        out <<= 8 * colours.itemsize
        out |= band
    return out


def edges(picture: np.ndarray) -> tuple[np.ndarray, bool, bool]:
    """Of (H, W, bands) uint8: the pixels that blend their neighbours, and whether it is soft, and noisy.

    It is soft if most of its colours occur only as blends, and noisy if many others occur only in specks.
    """
    codes, padded = packed(picture), np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge")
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
    blends, specks = (
        np.bincount(np.searchsorted(colours, codes[where]), minlength=len(colours)) > 0.75 * counts
        for where in (blend, thin)
    )
    noisy = np.count_nonzero(specks & ~blends) > max(16, len(colours) / 3)
    return steep, bool(noisy or blends.sum() >= max(3, len(colours) / 3)), bool(noisy)


def find_paints(painting: Painting) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 1 for the pixels that are plainly of one paint, and the (N, 3) paints."""
    rgb, marked, blend = _cleaned(painting)
    labels, paints = np.zeros(marked.shape, np.uint8), list[np.ndarray]()
    y, x = np.nonzero(marked)
    colours, core = rgb[y, x], np.ones(len(y), bool) if blend is None else ~blend[y, x]
    untried, clear = core.copy(), core.copy()  # Clear of the rims of the paints found so far.
    while (untried & clear).any():
        paint = _commonest(colours[untried & clear], painting.lossy)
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
    _check_found(painting, marked, labels, found)
    return labels, found


def paint_map(painting: Painting) -> tuple[np.ndarray, np.ndarray]:
    """As `find_paints`, but each pixel of an edge goes to the likest of the paints around it, or to the ground."""
    labels, paints = find_paints(painting)
    if painting.lossy or not np.ptp(paints, axis=1).any():
        # A paint that is nowhere solid is two others smeared together, or the hair and haze of a feathered mask.
        values = labels if painting.lossy else painting.rgb[:, :, 0]
        flat = cv2.morphologyEx(values, cv2.MORPH_GRADIENT, _SQUARE) == 0
        if (solid := (np.bincount(labels.ravel(), flat.ravel()) > 0.2 * np.bincount(labels.ravel()))[1:]).any():
            labels, paints = np.append(0, solid.cumsum() * solid)[labels], paints[solid]
    if painting.alpha is None:
        unsure = distance(painting.rgb, painting.ground) > painting.tolerance
    else:
        unsure = painting.alpha > painting.alpha.max() // 2
    labels = np.where(unsure & (labels == 0), VOID, labels.astype(np.int16))
    y, x = np.nonzero(labels == VOID)
    colours, table = painting.rgb[y, x].astype(np.float32), np.vstack([painting.ground, paints])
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
        inside = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _SQUARE, iterations=3)[y, x] == 0
        if np.count_nonzero(inside & (distance(painting.rgb[y, x], table[best]) > 60)) > max(50, len(y) / 10):
            raise UnreadableError("its lossy format has smeared its thin parts. Save it as PNG or TIFF")
    return labels, paints


def _cleaned(painting: Painting) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The colours with less noise, where they are not the ground's, and the blends with the strokes' rims added."""
    rgb, alpha, blend, copy = painting.rgb, painting.alpha, painting.blend, painting.ground.ndim == 3
    if alpha is None:
        strength = distance(rgb, painting.ground).astype(np.uint8)
        marked = strength > (painting.tolerance if copy or blend is not None else 0)
    else:  # Each stroke has its own opacity, and ends at half of it.
        strength, marked = alpha, alpha > min(DARK, alpha.max() // 2)
        if blend is not None:
            marked &= alpha > cv2.dilate(alpha, _SQUARE, iterations=12) // 2
    if painting.lossy and alpha is None:  # Ringing is smoothed away within strokes that are wide enough.
        wide = cv2.erode(marked.view(np.uint8), _SQUARE) > 0
        rgb = np.where(wide[:, :, None], cv2.medianBlur(rgb, 3), rgb)
        strength = np.where(wide, cv2.medianBlur(strength, 3), strength)
    if blend is not None and not copy:  # What lies beside stronger paint is its rim.
        rise = cv2.dilate(strength, _SQUARE, iterations=2) - strength
        blend = blend | (rise > (SAME_PAINT if painting.lossy else SAME_PAINT // 2))
    return rgb, marked, blend


def _check_found(painting: Painting, marked: np.ndarray, labels: np.ndarray, paints: np.ndarray) -> None:
    """Refuse what would give too few classes or too many."""
    own, count = labels[marked], len(paints) + 1
    parts = cv2.connectedComponents(marked.view(np.uint8))[1][marked]
    if painting.blend is not None and ((np.bincount(parts) > 50) & (np.bincount(parts, own) == 0)).any():
        raise UnreadableError("some strokes are too thin or faint to tell their colour. Use a wider brush, and PNG")
    if painting.ground.ndim == 3 and len(paints):
        # Where the image mixes with a paint, that comes out as several colours, none of them flat.
        flat = distance(painting.rgb[marked], paints[own.astype(int) - 1]) <= 20 * painting.lossy
        first = np.full(parts.max() + 1, count)
        np.minimum.at(first, parts[own > 0], own[own > 0])
        if painting.lossy:
            flat &= cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _SQUARE)[marked] == 0
        shares = np.bincount(own, flat, count)[1:] / np.bincount(own, minlength=count)[1:]
        alone = np.isin(np.arange(1, count), first)  # One that is always beside an earlier one may be its blend.
        if (shares < np.where(alone, 0.08, 0.4)).any() or (painting.lossy and (own > 0).mean() < 1 / 3):
            raise UnreadableError(f"the image shows through its strokes, or they are too thin. {ADVICE}")


def _commonest(colours: np.ndarray, lossy: bool) -> np.ndarray:
    colours = colours[:: len(colours) // 100_000 + 1]
    bins = packed(colours >> 4 if lossy else colours)
    distinct, counts = np.unique(bins, return_counts=True)
    return np.median(colours[bins == distinct[counts.argmax()]], axis=0).astype(np.uint8)


def _in_strokes(y: np.ndarray, x: np.ndarray, core: np.ndarray, clear: np.ndarray, least: int) -> np.ndarray:
    """Which pixels of one colour form strokes, as against the rims of other paints, or specks of noise."""
    y, x = y - y.min(), x - x.min()
    canvas = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    canvas[y, x] = 1
    parts = cv2.connectedComponents(canvas)[1][y, x]
    sizes, cores, clears = (np.bincount(parts, weights) for weights in (None, core, clear))
    return ((clears >= least) & (clears >= 0.4 * cores) & (cores >= 0.1 * sizes))[parts]
