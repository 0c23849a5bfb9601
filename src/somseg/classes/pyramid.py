"""Build the feature pyramid from strips of rows.

All its cells would take 100 bytes a pixel, so each level keeps only a few rows, in a ring buffer.
"""

from collections.abc import Sequence

import numpy as np

from somseg.classes.levels import SIGMAS, CellLayout, level_shapes
from somseg.classes.maps import Codebooks, ImagePlanes
from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.lanes import LANES, aligned_empty, lane_sum, load, splat, sqrt, store
from somseg.features.histograms import blur_row

_STRIP_VALUES = 3 << 18  # Pixels times bands, so that a strip's planes stay in the last cache.
# The rows of a level's ring buffer. At the bottom edge two come down at once, hence four raw ones.
_RAW, _BLURRED = 4, 3
_NORMALISED = _RAW + _BLURRED
_NO_MASK, _EMPTY = np.empty((0, 0), bool), np.empty((0, 0, 0), np.float32)
_NO_TEXTURES = _EMPTY, *np.empty((2, 0, 0), np.int32), *np.empty((2, 0, 0), np.float32)


def build_levels(planes: ImagePlanes, maps: Codebooks | None, n_levels: int) -> list[np.ndarray]:
    """Return every level as (rows, columns, cell size). Without `maps`, the cells hold only mean colours."""
    size, shapes = CellLayout(planes.count, maps is not None).size, level_shapes(planes.shape, n_levels)
    levels = [aligned_empty((*shape, size)) for shape in shapes]
    _stream_strips(planes, maps, _EMPTY, np.array([(0, height, 0, width) for height, width in shapes]), levels)
    return levels


def streamed_scores(
    planes: ImagePlanes, maps: Codebooks | None, weights: np.ndarray, boxes: np.ndarray
) -> list[np.ndarray]:
    """Return for each level (candidates, rows, columns): the dot products of its cells in a box with the weights.

    `weights` is (levels, candidates, cell size). `boxes` is (levels, 4): top, bottom, left and right, in cells.
    """
    scores = _blank_scores(weights, boxes)
    _stream_strips(
        planes, maps, weights, boxes * np.array([[level_weights.any()] for level_weights in weights]), scores
    )
    return scores


def scores_of_levels(levels: Sequence[np.ndarray], weights: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    """Return what `streamed_scores` does, from the cells that `build_levels` gave."""
    scores = _blank_scores(weights, boxes)
    for cells, level_weights, box, out in zip(levels, weights, boxes, scores, strict=True):
        _weigh_rows(cells, level_weights, box, out)
    return scores


def _blank_scores(weights: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    return [np.zeros((weights.shape[1], bottom - top, right - left), np.float32) for top, bottom, left, right in boxes]


def _stream_strips(
    planes: ImagePlanes, maps: Codebooks | None, weights: np.ndarray, boxes: np.ndarray, outs: list[np.ndarray]
) -> None:
    """Pass an image through the pyramid, and fill `outs` with scores or, if `weights` is empty, with cells."""
    layout, shapes = CellLayout(planes.count, maps is not None), level_shapes(planes.shape, len(outs))
    spare = [_EMPTY] * (len(SIGMAS) - len(outs))  # Tuples of one length compile once.
    rings = (*(aligned_empty((_NORMALISED + 1, width, layout.size)) for _, width in shapes), *spare)
    heights, progress = np.array([height for height, _ in shapes]), np.zeros((len(outs), 2), np.int64)
    height, width = planes.grey.shape
    step = max(_STRIP_VALUES // (width * planes.count) // 4 * 4, 128)
    for top in range(0, height, step):
        rows = slice(top, min(top + step, height))
        colour, textures = planes.colour_of(rows), _NO_TEXTURES
        if maps is not None:
            texture = planes.texture_of(rows)
            nodes = maps.colour.nodes(colour), maps.texture.nodes(texture)
            textures = texture, *nodes, maps.colour.counts, maps.texture.counts
        mask = _NO_MASK if planes.mask is None else planes.mask[rows]
        _update_pyramid(colour, mask, textures, rings, heights, progress, weights, boxes, (*outs, *spare))


@kernel
def _update_pyramid(
    colour: np.ndarray,
    mask: np.ndarray,
    textures: tuple[np.ndarray, ...],
    rings: tuple[np.ndarray, ...],
    heights: np.ndarray,
    progress: np.ndarray,
    weights: np.ndarray,
    boxes: np.ndarray,
    outs: tuple[np.ndarray, ...],
) -> None:
    """Pool one strip into each level's ring buffer, and write out the rows that this completes.

    colour : (planes, rows, W)
    mask : (rows, W), or empty if every pixel counts
    textures : (10, rows / 2, W / 2) energies, (rows, W) colour nodes, (rows / 2, W / 2) texture nodes, and the
        (nodes, bins) soft counts of colour and of texture; all empty for colour alone
    rings : for each level, (ring rows, columns, cell size)
    heights : (levels,) rows of cells
    progress : (levels, 2) raw and blurred rows made so far, carried from one strip to the next
    weights, boxes, outs : as for `streamed_scores` and its result; with empty weights, `outs` takes the cells
    """
    histograms = rings[0].shape[2] - 2 * textures[3].shape[1]
    for row in range(colour.shape[1] // 2):
        pooled = rings[0][progress[0, 0] % _RAW]
        _pool_row(colour, mask, textures, row, pooled)
        progress[0, 0] += 1
        for level in range(len(heights)):
            ring, last, box = rings[level], heights[level] - 1, boxes[level]
            while progress[level, 1] <= last and min(progress[level, 1] + 1, last) < progress[level, 0]:
                y = progress[level, 1]
                blurred = ring[_RAW + y % _BLURRED]
                blur_row(ring[max(y - 1, 0) % _RAW], ring[y % _RAW], ring[min(y + 1, last) % _RAW], 1, blurred)
                progress[level, 1] += 1
                if level + 1 < len(heights) and (y % 2 or y == last):
                    even = y // 2 * 2
                    above, middle = ring[_RAW + max(even - 1, 0) % _BLURRED], ring[_RAW + even % _BLURRED]
                    blur_row(above, middle, blurred, 2, rings[level + 1][y // 2 % _RAW])
                    progress[level + 1, 0] += 1
                if box[0] <= y < box[1]:
                    normalised = ring[_NORMALISED] if len(weights) else outs[level][y]
                    for left in range(box[2], box[3], 32):  # So few stay in the nearest cache.
                        right = min(left + 32, box[3])
                        target = normalised[: right - left] if len(weights) else normalised[left:right]
                        _normalise(blurred[left:right], histograms, target)
                        if len(weights):
                            _weigh(target, weights[level], outs[level], y - box[0], left - box[2])


@kernel
def _weigh_rows(cells: np.ndarray, weights: np.ndarray, box: np.ndarray, out: np.ndarray) -> None:
    """Score a box of a level's (rows, columns, cell size) cells into `out`, (candidates, box rows, box columns)."""
    for y in range(box[0], box[1]):
        _weigh(cells[y][box[2] : box[3]], weights, out, y - box[0], 0)


@helper
def _pool_row(
    colour: np.ndarray, mask: np.ndarray, textures: tuple[np.ndarray, ...], row: int, out: np.ndarray
) -> None:
    """Sum two rows of pixels into `out`, (W / 2, cell size). The inputs are those of `_update_pyramid`."""
    texture, colour_nodes, texture_nodes, colour_counts, texture_counts = textures
    bins, one, v = colour_counts.shape[1], np.float32(1), np.uint64(row)
    histograms, y, below = out.shape[1] - 2 * bins, v + v, v + v + np.uint64(1)
    for column in range(len(out)):
        cell, u = out[column], np.uint64(column)
        x, beside = u + u, u + u + np.uint64(1)
        a = b = c = d = one
        if len(mask):
            a, b, c, d = one * mask[y, x], one * mask[y, beside], one * mask[below, x], one * mask[below, beside]
        weight = a + b + c + d
        store(cell, histograms - LANES, 0)
        cell[0] = weight
        for k in range(len(colour)):
            upper = a * colour[k, y, x] + b * colour[k, y, beside]
            cell[k + 1] = upper + c * colour[k, below, x] + d * colour[k, below, beside]
        for k in range(len(texture)):
            cell[np.uint64(len(colour) + k + 1)] = weight * texture[k, v, u]
        for k in range(0, bins, LANES):
            summed = splat(0)
            summed += a * load(colour_counts, (colour_nodes[y, x], k))
            summed += b * load(colour_counts, (colour_nodes[y, beside], k))
            summed += c * load(colour_counts, (colour_nodes[below, x], k))
            summed += d * load(colour_counts, (colour_nodes[below, beside], k))
            store(cell, histograms + k, summed)
            store(cell, histograms + bins + k, weight * load(texture_counts, (texture_nodes[v, u], k)))


@helper
def _normalise(cells: np.ndarray, histograms: int, out: np.ndarray) -> None:
    """Divide (N, cell size) sums by their weights, and take square roots from the index `histograms` on."""
    for i in range(len(cells)):
        share = np.float32(1) / max(cells[i, 0], np.float32(1e-12))
        for k in range(0, histograms, LANES):
            store(out, (i, k), load(cells, (i, k)) * share)
        for k in range(histograms, cells.shape[1], LANES):
            store(out, (i, k), sqrt(load(cells, (i, k)) * share))


@helper
def _weigh(cells: np.ndarray, weights: np.ndarray, out: np.ndarray, y: int, left: int) -> None:
    """Write the dot products of (N, cell size) cells and (candidates, cell size) weights to `out[:, y, left:]`."""
    last = len(cells) - 1
    for x in range(0, last + 1, 4):  # The last cell may be done more than once.
        i, j, m, n = x, min(x + 1, last), min(x + 2, last), min(x + 3, last)
        for candidate in range(len(weights)):
            a = b = c = d = splat(0)
            for k in range(0, weights.shape[1], LANES):
                w = load(weights, (candidate, k))
                a += w * load(cells, (i, k))
                b += w * load(cells, (j, k))
                c += w * load(cells, (m, k))
                d += w * load(cells, (n, k))
            target = out[candidate, np.uint64(y)]
            target[np.uint64(left + i)], target[np.uint64(left + j)] = lane_sum(a), lane_sum(b)
            target[np.uint64(left + m)], target[np.uint64(left + n)] = lane_sum(c), lane_sum(d)
