"""The outlines of 4-connected regions, along pixel edges, traced from runs.

The walk is over corners: the points between two rows at which a run of either row starts or ends.
Stored in raster order, a corner's neighbours to the west and east are the entries beside it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from somseg.core.kernels.jit import helper, kernel
from somseg.regions.connect import Runs

BATCH_POINTS = 1 << 17

# A corner's columns: its position, the regions to its north-east and south-east, and its neighbours.
_X, _Y, _NE, _SE, _UP, _DOWN = range(6)
_EAST, _SOUTH, _WEST, _NORTH = range(4)


@dataclass(frozen=True, eq=False)
class Outlines:
    """Polygons, in the order of their regions' numbers.

    Region `regions[i]` has rings `first_ring[i]` to `first_ring[i + 1]`: its shell, then its holes.
    Ring j has points `first_point[j]` to `first_point[j + 1]`, and the last repeats the first.
    With y downward, the region is on the right. No ring touches itself, and neighbours share vertices.
    """

    regions: np.ndarray
    first_ring: np.ndarray
    first_point: np.ndarray
    points: np.ndarray  # (N, 2) x and y, from the image's top left corner.


def outlines(runs: Runs, spacing: int | None = None) -> Iterator[Outlines]:
    """Trace every region but 0, in batches of whole regions.

    With a `spacing`, straight edges also get a vertex wherever they reach a multiple of it.
    """
    spacing = spacing or max(runs.shape) + 1
    corners = _corners(runs)
    rings = np.empty((len(runs.ends), 2), np.int64)  # Each ring takes the left side of at least one run.
    starts, lengths = rings[: _find_rings(corners, spacing, np.zeros(len(corners), np.uint8), rings)].T
    owners = corners[starts, _SE]
    order = np.argsort(owners, kind="stable")  # The shell is found before the holes, and stays there.
    starts, owners = starts[order], owners[order]
    first_point = np.append(0, np.cumsum(lengths[order]))
    first_ring = np.append(np.flatnonzero(np.diff(owners, prepend=0)), len(owners))
    points_before = first_point[first_ring]

    first = 0
    while first < len(first_ring) - 1:
        last = min(int(np.searchsorted(points_before, points_before[first] + BATCH_POINTS)), len(first_ring) - 1)
        low, high = first_ring[first], first_ring[last]
        offsets = first_point[low : high + 1] - first_point[low]
        points = np.empty((offsets[-1], 2), np.int64)
        _trace_rings(corners, spacing, starts[low:high], offsets, np.empty(0, np.uint8), points)
        yield Outlines(owners[first_ring[first:last]], first_ring[first : last + 1] - low, offsets, points)
        first = last


def _corners(runs: Runs) -> np.ndarray:
    """Return the (corners, 6) table of positions, regions and neighbours."""
    height, width = runs.shape
    most = 2 * len(runs.ends) + height + 2
    corners = np.zeros((most, 6), np.int32 if most < 2**31 else np.int64)
    tops = np.empty(len(runs.ends), corners.dtype)
    return corners[: _find_corners(width, runs.offsets, runs.ends, runs.values, tops, corners)]


@kernel
def _find_corners(
    width: int, offsets: np.ndarray, ends: np.ndarray, values: np.ndarray, tops: np.ndarray, corners: np.ndarray
) -> int:
    """Fill `corners` from the runs, and return their count. Corner 0 is left empty: it is west of the first.

    `tops` is scratch space for each run's top left corner.
    """
    height, count = len(offsets) - 1, 1
    for y in range(height + 1):
        has_above, has_below = y > 0, y < height
        above, below = offsets[max(y - 1, 0)], offsets[y]
        x, above_starts, below_starts = 0, has_above, has_below
        while x < width:
            corners[count, _X], corners[count, _Y] = x, y
            corners[count, _NE] = values[above] if has_above else 0
            corners[count, _SE] = values[below] if has_below else 0
            if above_starts:
                corners[count, _UP], corners[tops[above], _DOWN] = tops[above], count
            if below_starts:
                tops[below] = count
            count += 1
            end_above, end_below = ends[above] if has_above else width, ends[below] if has_below else width
            x = min(end_above, end_below)
            above_starts, below_starts = end_above == x, end_below == x
            above += above_starts
            below += below_starts
        corners[count, _X], corners[count, _Y] = width, y
        if has_above:
            up = tops[offsets[y] - 1]
            while corners[up, _X] < width:
                up += 1
            corners[count, _UP], corners[up, _DOWN] = up, count
        count += 1
    return count


@helper
def _left_ahead(corners: np.ndarray, corner: int, heading: int) -> int:
    """Return the region ahead and to the left. A corner's western regions are the eastern ones of the one before."""
    return corners[corner - (heading >> 1), _SE if _SOUTH <= heading <= _WEST else _NE]


@helper
def _append_point(points: np.ndarray, count: int, x: int, y: int) -> int:
    if count < len(points):
        points[count, 0], points[count, 1] = x, y
    return count + 1


@helper
def _walk_ring(corners: np.ndarray, spacing: int, start: int, visited: np.ndarray, points: np.ndarray) -> int:
    """Count a ring's points. Store them in `points` and mark its eastward edges `visited`, unless those are empty."""
    region, corner, heading = corners[start, _SE], start, _EAST
    count = _append_point(points, 0, corners[start, _X], corners[start, _Y])
    while True:
        x, y = corners[corner, _X], corners[corner, _Y]
        if heading == _EAST:
            if len(visited):
                visited[corner] = 1
            corner += 1
            for between in range((x // spacing + 1) * spacing, corners[corner, _X], spacing):
                count = _append_point(points, count, between, y)
        elif heading == _WEST:
            corner -= 1
            for between in range((x - 1) // spacing * spacing, corners[corner, _X], -spacing):
                count = _append_point(points, count, between, y)
        else:
            corner = corners[corner, _DOWN if heading == _SOUTH else _UP]
        x, y = corners[corner, _X], corners[corner, _Y]

        # Trying left first crosses over where the region touches itself at a corner. The two pixels
        # outside it there then go to different rings, which is what makes the polygon valid.
        left, keep = _left_ahead(corners, corner, heading), True
        if left == region:
            heading = (heading + 3) & 3
        elif _left_ahead(corners, corner, (heading + 1) & 3) != region:
            heading = (heading + 1) & 3
        else:
            new_neighbour = left != _left_ahead(corners, corner, (heading + 3) & 3)
            keep = new_neighbour or (y if heading & 1 else x) % spacing == 0
        if keep:
            count = _append_point(points, count, x, y)
        if corner == start and heading == _EAST:
            return count


@kernel
def _find_rings(corners: np.ndarray, spacing: int, visited: np.ndarray, rings: np.ndarray) -> int:
    """Write each ring's first corner and number of points to `rings`, and return how many there are."""
    count = 0
    for corner in range(len(corners)):
        region = corners[corner, _SE]
        if region != 0 and region != corners[corner, _NE] and not visited[corner]:
            rings[count, 0], rings[count, 1] = corner, _walk_ring(corners, spacing, corner, visited, rings[:0])
            count += 1
    return count


@kernel
def _trace_rings(
    corners: np.ndarray, spacing: int, starts: np.ndarray, offsets: np.ndarray, visited: np.ndarray, points: np.ndarray
) -> None:
    """Write the rings that begin at the corners `starts` to the (N, 2) `points`, each from its offset."""
    for ring in range(len(starts)):
        _walk_ring(corners, spacing, starts[ring], visited, points[offsets[ring] : offsets[ring + 1]])
