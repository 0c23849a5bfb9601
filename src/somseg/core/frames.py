"""Frames: flat bands along an image's edges that end in a straight line, as padding, letterboxes and data bars do.

Only a fixed sample of rows and columns is read, so a huge image has the same frame in memory and in windows.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from somseg.core.image import Image
from somseg.core.kernels.jit import kernel
from somseg.core.scene import Scene
from somseg.core.tiles import Box, box_shape, whole_box

SAMPLES = 64  # Along each edge.
EDGE_LINES = 8  # A JPEG block. A data bar may also start this far in.
NARROW = 16  # JPEG may disturb every line of a band that is no deeper.
RINGING = 24  # Grey levels by which it does so.
# The least share of the area that is content and not an object, by the number of axes that are framed at both ends.
# An upright video in a wide letterbox has .32.
LEAST_CONTENT = 0.02, 0.2, 0.3
THICKEST_BAR = 0.25  # Of the side, for a band with text in it, one around a drawing, or a coloured one on its own.
THICKEST_GREY = 0.45  # The same for a grey one, such as pads 16:9 to a square.
STRAIGHT, MOSTLY_STRAIGHT = 0.8, 0.66  # Share of the line along which a band ends: alone, or with those of its colour.
_MOST_NESTED, _LEAST_SIDE, _CORNER, _BLOCK_LINES = 4, 32, 128, 1024
_SIDES = list(product((0, 1), (False, True)))  # Top, bottom, left, right: the axis, and whether it is the far end.


@dataclass(frozen=True, eq=False)
class _Band:
    """A flat band along one side, which may or may not be a frame."""

    depth: int
    colour: np.ndarray
    straight: float  # The share of the whole line along which it ends.
    straight_inside: float  # The same, between the bands of its colour at the line's two ends.
    recurs: bool  # Whether its colour also crosses, or fills much of, what it surrounds.
    needs_a_twin: bool  # A wide coloured band on one side only is a part of the picture.


def content_box(scene: Scene, level: float) -> Box:
    """Find the part of an image that lies inside its frame.

    `level` is the stored size of one grey level in an 8-bit picture, which may have been a JPEG. It is 0 for any
    other image, whose bands must be exactly flat.
    """
    box = whole_box(scene.shape)
    for _ in range(_MOST_NESTED if min(scene.shape) >= _LEAST_SIDE else 0):
        # Most images have no frame, and two corners show that without reading whole edges.
        first = scene.window(*(slice(part.start, min(part.start + _CORNER, part.stop)) for part in box))
        last = scene.window(*(slice(max(part.stop - _CORNER, part.start), part.stop) for part in box))
        starts = (_lines_of(last if far else first, axis, far, NARROW + 1, np.s_[::2]) for axis, far in _SIDES)
        if not any(possible := [_may_start_a_band(lines, level) for lines in starts]):
            break
        bands = [
            _find_band(scene, box, *side, level) if may else None for side, may in zip(_SIDES, possible, strict=True)
        ]
        top, bottom, left, right = (_frame_depth(side, bands, level) for side in range(4))
        inner = slice(box[0].start + top, box[0].stop - bottom), slice(box[1].start + left, box[1].stop - right)
        height, width = box_shape(inner)
        least = LEAST_CONTENT[sum(part.start > 0 and part.stop < n for part, n in zip(inner, scene.shape, strict=True))]
        if inner == box or min(height, width) <= NARROW or height * width < least * scene.shape[0] * scene.shape[1]:
            break
        box = inner
    return box


def _frame_depth(side: int, bands: list[_Band | None], level: float) -> int:
    """Return the depth of one side's band if it is a frame, and 0 if it is the ground around objects.

    Ground also shows between objects, and ends in a straight line on few of their sides.
    """
    if (band := bands[side]) is None:
        return 0
    alike = {n: b for n, b in enumerate(bands) if b and np.abs(b.colour - band.colour).max() <= RINGING * level}
    if set(alike) <= {side, side ^ 1}:  # The latter is the opposite side.
        alone = band.straight >= STRAIGHT and (len(alike) > 1 or not band.needs_a_twin)
    else:
        alone = band.straight >= 0.98 and not band.recurs
    straight = np.mean([other.straight_inside for other in alike.values()]) >= MOSTLY_STRAIGHT
    together = len(alike) > 1 and straight and not any(other.recurs for other in alike.values())
    return band.depth if alone or together else 0


def _find_band(scene: Scene, box: Box, axis: int, far: bool, level: float) -> _Band | None:
    """Find the flat band along one side of a box, if there is one."""
    side, along = box_shape(box)[axis], box[1 - axis]

    def lines(count: int, positions: np.ndarray, skipped: int = 0) -> np.ndarray:
        count = min(count, side - skipped)
        start = box[axis].stop - skipped - count if far else box[axis].start + skipped
        groups = [positions] if positions[-1] - positions[0] <= 8192 else np.split(positions, 8)
        boxes = [(slice(start, start + count), slice(int(other[0]), int(other[-1]) + 1)) for other in groups]
        windows = (scene.window(*other[:: -1 if axis else 1]) for other in boxes)
        return np.hstack([_lines_of(w, axis, far, count, at - at[0]) for w, at in zip(windows, groups, strict=True)])

    positions = _sample_positions(along)
    edge = lines(NARROW + 1, positions)
    if np.isnan(edge).mean() > 0.5 or not _may_start_a_band(edge, level):
        return None
    if not _flat_lines(edge[:EDGE_LINES], level).any():
        return _measure_band(lines(2 * NARROW, positions), side, level)
    blocks = [lines(_BLOCK_LINES, positions)]
    while (read := _BLOCK_LINES * len(blocks)) < side and _flat_lines(blocks[-1][-128:], level).any():
        blocks.append(lines(_BLOCK_LINES, positions, read))
    return _measure_band(np.vstack(blocks), side, level)


def _measure_band(lines: np.ndarray, side: int, level: float) -> _Band | None:
    """Describe the band that starts (lines, positions, bands) values from the edge inward, with NaN where masked."""
    flat = _flat_lines(lines[:EDGE_LINES], level)
    inset = not flat[0] and flat.mean() > 0.5  # As some instruments draw their data bar.
    first = np.concatenate(lines[: EDGE_LINES if inset or np.isnan(lines[0]).all() else 1])
    colour = np.sort(first, axis=0)[np.count_nonzero(~np.isnan(first[:, 0])) // 2]
    average = np.full(len(colour), 1 / len(colour))
    gaps = np.abs(lines - colour) @ average
    valid, gaps = ~np.isnan(gaps), np.fmax(gaps, 0)
    spread = np.sort(gaps, axis=1)[:-1, int(0.9 * gaps.shape[1])]
    differs = gaps[1:] > 1.01 * np.maximum(spread, level / 2)[:, None]  # From the line before.
    if not (depth := _band_depth(gaps, spread, differs, side, level)):
        return None

    used = np.flatnonzero((gaps[depth:] > RINGING * level).mean(axis=0) > 0.02)
    inside = slice(used[0], used[-1] + 1) if len(used) else slice(None)
    steps = np.fmax(np.abs(np.diff(lines, axis=1)) @ average, 0)
    content, own = steps[depth:, inside][:, 1:-2], steps[depth - 1 if inset else 0]
    wide, extreme = depth > THICKEST_BAR * side, _is_black_or_white(colour, level)
    if not content.size or content.mean() <= 2 * own.mean() * (not flat[0]):
        return None  # Stripes, or noise, run on across the image.
    # In a drawing everything is flat, so only a narrow black or white band around some shapes can be told apart.
    if np.count_nonzero(content) < 0.2 * content.size and (wide or not extreme or content.max() <= RINGING * level):
        return None

    shares = [differs[depth - 1, part].sum() / max(valid[depth, part].sum(), 1) for part in (slice(None), inside)]
    same_colour = gaps[depth:, inside] <= 1.01 * level
    ground = same_colour.mean(axis=1)
    fills = np.count_nonzero((ground > 0.25) & (ground < 0.98)) > np.count_nonzero(ground <= 0.25)
    crosses = (same_colour.mean(axis=0) > 0.9).any()
    thickest = THICKEST_GREY if np.ptp(colour) <= 2 * level else THICKEST_BAR
    blended = depth + 1 < len(lines) and gaps[depth].sum() < 0.7 * gaps[depth + 1].sum()  # Resizing mixes one line.
    needs_a_twin = depth > thickest * side and not extreme
    return _Band(depth + int(blended), colour, shares[0], shares[1], bool(fills or crosses), needs_a_twin)


def _band_depth(gaps: np.ndarray, spread: np.ndarray, differs: np.ndarray, side: int, level: float) -> int:
    """Find after how many lines a band ends, or 0, from each pixel's distance to its colour."""
    depths, jumps = np.arange(1, len(gaps)), np.diff(gaps.mean(axis=1))
    plain, quiet = (gaps[:-1] <= 1.01 * level).mean(axis=1), spread <= RINGING * level
    padding = np.minimum.accumulate(quiet) & (np.cumsum(plain < 0.9) <= NARROW)
    padding &= (plain[0] >= 0.9) | ((depths <= NARROW) & (jumps > RINGING * level))
    data_bar = quiet & (np.cumsum(plain) >= 0.6 * depths) & (depths >= NARROW) & (depths <= THICKEST_BAR * side)
    ends = padding | data_bar
    if (straight := ends & (differs.mean(axis=1) >= STRAIGHT)).any():  # A line of text may be the greater jump.
        ends = straight
    return int(np.where(ends, jumps, -np.inf).argmax()) + 1 if ends.any() else 0


@kernel
def _may_start_a_band(lines: np.ndarray, level: float) -> bool:
    """Tell whether a line is flat, or the first is as flat as JPEG leaves a narrow band and unlike the last."""
    for line in lines[:EDGE_LINES]:
        if _is_flat(line, level):
            return True
    step = 0.0
    for position in range(lines.shape[1]):
        for band in range(lines.shape[2]):
            step += abs(lines[0, position, band] - lines[-1, position, band])
    return _is_flat(lines[0], RINGING / 2 * level) and step > RINGING / 2 * level * lines[0].size


def _flat_lines(lines: np.ndarray, level: float) -> np.ndarray:
    return np.array([_is_flat(line, level) for line in lines])


@kernel
def _is_flat(line: np.ndarray, tolerance: float) -> bool:
    """Tell whether nearly all of (positions, bands) values equal those half a line away. NaN equals anything."""
    half, uneven = len(line) // 2, 0
    for position in range(half):
        for band in range(line.shape[1]):
            uneven += abs(line[position, band] - line[position + half, band]) > 1.01 * tolerance
    return uneven <= 0.15 * half * line.shape[1]


def _is_black_or_white(colour: np.ndarray, level: float) -> bool:
    reach = RINGING / 2 * level
    return bool(np.abs(colour).max() <= reach or (level and colour.min() >= 255 * level - reach))


def _sample_positions(span: slice) -> np.ndarray:
    """Pick positions evenly or, along a huge edge, in a few groups, so that most tiles stay unread."""
    length = span.stop - span.start
    if length <= 8192:
        return span.start + (2 * np.arange(SAMPLES) + 1) * length // (2 * SAMPLES)
    return (span.start + (2 * np.arange(8)[:, None] + 1) * length // 16 + 16 * np.arange(SAMPLES // 8)).ravel()


def _lines_of(window: Image, axis: int, far: bool, count: int, positions: np.ndarray | slice) -> np.ndarray:
    """Read rows (axis 0) or columns inward from a window's side, as (count, positions, bands); NaN if masked."""
    lines = slice(None, -count - 1, -1) if far else slice(count)
    values = window.pixels.swapaxes(0, axis)[lines, positions].astype(float, order="C")
    if window.mask is not None:
        values[~window.mask.swapaxes(0, axis)[lines, positions]] = np.nan
    return values
