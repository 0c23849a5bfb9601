"""The cues of each border, and their score: the log odds that people draw the border.

There are six groups of sixteen: two of means along the border, the traits of the smaller region,
those of the larger, their differences, and cues of the pair.
"""

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.core.kernels.lanes import (
    LANES,
    absolute,
    aligned_empty,
    fast_log2,
    lane_sum,
    load,
    maximum,
    round_up,
    splat,
    sqrt,
    store,
)
from somseg.methods.merge import graph as sums
from somseg.methods.merge.edges import CONTOUR
from somseg.methods.merge.graph import COLOURS, REGION_SUMS, TEXTURES, Graph
from somseg.methods.merge.network import Network

CUES = 6 * LANES
SMALLER_SHARE = 2 * LANES  # The cue that holds the smaller region's share of the picture.
_CHUNK = 32  # Cues are written for this many borders, then read back as lanes.

# A region's row of traits. The roots of its histograms follow these.
_SHARE, _LIGHT, _HUE_A, _HUE_B, _LIGHT_SPREAD, _HUE_SPREAD, _OFF_CENTRE, _Y, _X_SPREAD, _Y_SPREAD = range(10)
_LIGHT_GRADIENT, _UNLIKE_FRAME, _ROUGHNESS, _FRAMED, _RAGGEDNESS, _OUTLINE_CONTOUR = range(10, LANES)
_PERIMETER, _CONTOUR_SUM, _NEIGHBOURS, _X, _HUE_GRADIENT, _TINT_A, _TINT_B = range(LANES, LANES + 7)
_single = np.float32


class BorderScorer:
    """Scores a graph's borders round after round, in the same scratch space. Each call overwrites the last.

    With `keep_cues`, which training needs, `cues` then starts with a row for each border.
    """

    def __init__(self, graph: Graph, network: Network, unit_area: float, keep_cues: bool = False) -> None:
        self._graph, self._unit_area, self._scores = graph, unit_area, np.empty(len(graph.ends), np.float32)
        self.cues = aligned_empty((round_up(len(graph.ends) + 1, _CHUNK) if keep_cues else _CHUNK, CUES))
        traits, scratch = aligned_empty((len(graph.regions), LANES + REGION_SUMS)), aligned_empty((_CHUNK + 3, CUES))
        scratch[:] = 0
        self._buffers = traits, scratch, self.cues, self._scores
        self._weights = network.floors, network.blocks, network.output

    def __call__(self) -> np.ndarray:
        graph = self._graph
        _score_borders(graph.regions, graph.ends, graph.borders, self._unit_area, *self._weights, *self._buffers)
        return self._scores[: len(graph.ends)]


@helper
def _sum_picture(regions: np.ndarray, whole: np.ndarray) -> None:
    """Write the picture's means to `whole[0]`, and those along its frame to `whole[1]`, with rooted histograms."""
    for k in range(0, REGION_SUMS, LANES):
        picture = frame = splat(0)
        for r in range(len(regions)):
            picture += load(regions, (r, k))
            framing = regions[r, sums.SIDES] + regions[r, sums.TOP] + _single(0.5) * regions[r, sums.BOTTOM]
            if framing:
                frame += load(regions, (r, k)) * (framing / regions[r, sums.AREA])
        store(whole, (0, k), picture)
        store(whole, (1, k), frame)
    for row in range(2):
        share = _single(1) / max(whole[row, sums.AREA], _single(1e-6))
        store(whole, (row, 0), load(whole, (row, 0)) * share)
        for k in range(COLOURS, REGION_SUMS, LANES):
            store(whole, (row, k), sqrt(load(whole, (row, k)) * share))


@helper
def _describe_region(region: np.ndarray, whole: np.ndarray, unit_area: float, out: np.ndarray) -> None:
    """Turn one region's row of sums into its row of traits, `out`.

    Offsets keep the traits positive, and large ones make their logarithm nearly straight.
    """
    share, zero = _single(1) / region[sums.AREA], _single(0)
    like_frame = splat(0)
    for k in range(COLOURS, REGION_SUMS, LANES):
        roots = sqrt(load(region, k) * share)
        store(out, LANES + k, roots)
        if k < TEXTURES:
            like_frame += roots * load(whole, (1, k))
    light, a, b = region[sums.LIGHT] * share, region[sums.HUE_A] * share, region[sums.HUE_B] * share
    x, y = region[sums.X] * share, region[sums.Y] * share
    frame = region[sums.SIDES] + region[sums.TOP] + region[sums.BOTTOM]
    outline = out[_PERIMETER] + frame
    out[_SHARE] = min(region[sums.AREA] * _single(1 / unit_area), _single(1))
    out[_LIGHT], out[_HUE_A], out[_HUE_B] = light + _single(64), a + _single(384), b + _single(384)
    out[_LIGHT_SPREAD] = max(region[sums.LIGHT_SQUARED] * share - light * light, zero)
    out[_HUE_SPREAD] = max(region[sums.HUE_SQUARED] * share - a * a - b * b, zero)
    out[_OFF_CENTRE], out[_X], out[_Y] = abs(x - _single(0.5)) + _single(0.5), x, y + _single(1)
    out[_X_SPREAD] = max(region[sums.X_SQUARED] * share - x * x, zero)
    out[_Y_SPREAD] = max(region[sums.Y_SQUARED] * share - y * y, zero)
    out[_LIGHT_GRADIENT], out[_HUE_GRADIENT] = region[sums.LIGHT_GRADIENT] * share, region[sums.HUE_GRADIENT] * share
    out[_ROUGHNESS] = region[sums.ROUGHNESS] * share
    out[_UNLIKE_FRAME] = max(_single(1) - lane_sum(like_frame), zero)
    out[_FRAMED], out[_RAGGEDNESS] = frame / outline, outline * outline * share
    out[_OUTLINE_CONTOUR] = out[_CONTOUR_SUM] / max(out[_PERIMETER], _single(1))
    out[_TINT_A], out[_TINT_B] = a / (light + _single(10)), b / (light + _single(10))  # Shadows change these little.


@helper
def _histogram_distance(small: np.ndarray, large: np.ndarray, first: int, last: int) -> np.float32:
    """Return the squared Hellinger distance between two regions' histograms in the bins `first:last`."""
    shared = splat(0)
    for k in range(LANES + first, LANES + last, LANES):
        shared += load(small, k) * load(large, k)
    return max(_single(1) - lane_sum(shared), _single(0))


@helper
def _describe_border(
    border: np.ndarray, small: np.ndarray, large: np.ndarray, whole: np.ndarray, out: np.ndarray
) -> None:
    """Write to `out` the cues of one border, from its sums and the traits of its two regions."""
    length = border[sums.LENGTH]
    share = _single(1) / length
    store(out, 0, absolute(load(border, 0)) * share)
    store(out, LANES, load(border, LANES) * share)
    store(out, 2 * LANES, load(small, 0))
    store(out, 3 * LANES, load(large, 0))
    store(out, 4 * LANES, absolute(load(small, 0) - load(large, 0)))
    out[sums.LENGTH] = length
    pair = 5 * LANES
    out[pair] = _histogram_distance(small, large, COLOURS, TEXTURES)
    out[pair + 1] = _histogram_distance(small, large, TEXTURES, REGION_SUMS)
    out[pair + 2], out[pair + 3] = length / small[_PERIMETER], length / large[_PERIMETER]
    out[pair + 4] = (small[_HUE_A] - large[_HUE_A]) ** 2 + (small[_HUE_B] - large[_HUE_B]) ** 2
    out[pair + 5] = (border[sums.NORMAL] ** 2 + border[sums.NORMAL + 1] ** 2) * share * share  # Straightness.
    out[pair + 6], out[pair + 7] = small[_NEIGHBOURS], large[_NEIGHBOURS]
    out[pair + 8], out[pair + 9] = abs(small[_X] - large[_X]), small[_Y] - large[_Y] + _single(2)
    out[pair + 10], out[pair + 11] = whole[0, sums.LIGHT_GRADIENT], whole[0, sums.HUE_GRADIENT]
    out[pair + 12] = whole[0, sums.ROUGHNESS]
    out[pair + 13], out[pair + 14] = small[_HUE_GRADIENT], large[_HUE_GRADIENT]
    out[pair + 15] = abs(small[_TINT_A] - large[_TINT_A]) + abs(small[_TINT_B] - large[_TINT_B])


@helper
def _apply_network(logs: np.ndarray, first: int, blocks: np.ndarray, scores: np.ndarray) -> None:
    """Score four rows of `logs` from `first` on. They share each load of weights."""
    p, q, r, s = logs[first], logs[first + 1], logs[first + 2], logs[first + 3]
    scores[first] = scores[first + 1] = scores[first + 2] = scores[first + 3] = 0
    for block in range(len(blocks)):
        a = b = c = d = load(blocks, (block, CUES, 0))
        for k in range(CUES):
            w = load(blocks, (block, k, 0))
            a += w * p[k]
            b += w * q[k]
            c += w * r[k]
            d += w * s[k]
        w = load(blocks, (block, CUES + 1, 0))
        scores[first] += lane_sum(maximum(a, 0) * w)
        scores[first + 1] += lane_sum(maximum(b, 0) * w)
        scores[first + 2] += lane_sum(maximum(c, 0) * w)
        scores[first + 3] += lane_sum(maximum(d, 0) * w)


@kernel
def _score_borders(
    regions: np.ndarray,
    ends: np.ndarray,
    borders: np.ndarray,
    unit_area: float,
    floors: np.ndarray,
    blocks: np.ndarray,
    output: np.ndarray,
    traits: np.ndarray,
    scratch: np.ndarray,
    cues: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write each border's log odds to `scores`.

    `regions`, `ends` and `borders` are a `Graph`'s, and `floors`, `blocks` and `output` a `Network`'s. `traits` is
    (regions, 16 + REGION_SUMS) and `scratch` (_CHUNK + 3, CUES). `cues` has room for one chunk, or for every border.
    """
    whole, logs = scratch[:2], scratch[2:]  # The last row takes a chunk's scores.
    _sum_picture(regions, whole)
    for r in range(len(regions)):
        store(traits, (r, LANES), 0)
    for e in range(len(ends)):
        for side in range(2):
            end = np.uint32(ends[e, side])
            traits[end, _PERIMETER] += borders[e, sums.LENGTH]
            traits[end, _CONTOUR_SUM] += borders[e, CONTOUR]
            traits[end, _NEIGHBOURS] += _single(1)
    for r in range(len(regions)):
        _describe_region(regions[r], whole, unit_area, traits[r])
    for start in range(0, len(ends), _CHUNK):
        stop, shift = min(start + _CHUNK, len(ends)), start if len(cues) == _CHUNK else 0
        for e in range(start, stop):
            a, b = np.uint32(ends[e, 0]), np.uint32(ends[e, 1])
            swap = regions[a, sums.AREA] > regions[b, sums.AREA]
            _describe_border(borders[e], traits[b if swap else a], traits[a if swap else b], whole, cues[e - shift])
        for e in range(start, stop):
            for k in range(0, CUES, LANES):
                store(logs, (e - start, k), fast_log2(load(cues, (e - shift, k)) + load(floors, k)))
        for first in range(0, stop - start, 4):
            _apply_network(logs, first, blocks, logs[_CHUNK])
        for e in range(start, stop):
            scores[e] = logs[_CHUNK, e - start] + output[len(output) - 1]
