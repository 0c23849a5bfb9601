"""Guo and Hall's two-pass thinning."""

import numpy as np

from somseg.core.kernels.jit import kernel


def thin_lines(marks: np.ndarray) -> np.ndarray:
    image, width = np.pad(np.ascontiguousarray(marks, bool), 1).view(np.uint8), marks.shape[1] + 2
    around = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])
    due = np.flatnonzero(image.view(bool))
    _thin(image.ravel(), around, _GOES, due, np.empty_like(due), image.ravel() * np.uint8(2))
    return image[1:-1, 1:-1].astype(bool)


def _thinning_tables() -> np.ndarray:
    """For each pass and pattern, whether the centre goes. Bit i is neighbour i, anticlockwise from the east."""
    x = np.arange(256) >> np.arange(8)[:, None] & 1 > 0
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    one_arm = (~sides & (corners | next_sides)).sum(axis=0) == 1
    thickness = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    removable = one_arm & (thickness >= 2) & (thickness <= 3)
    faces = (x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]
    return np.array([removable & ~face for face in faces])


_GOES = _thinning_tables()


@kernel
def _thin(
    image: np.ndarray, around: np.ndarray, goes: np.ndarray, due: np.ndarray, going: np.ndarray, looks: np.ndarray
) -> None:
    """A pixel is looked at once in each kind of pass, and again only after a neighbour has gone."""
    count, turn = len(due), 0
    while count:
        kept = gone = 0
        for p in due[:count]:
            pattern = 0
            for bit in range(8):
                pattern |= image[np.uint64(p + around[bit])] << bit
            looks[p] -= 1
            if goes[turn, pattern]:
                going[gone] = p
                gone += 1
            elif looks[p]:
                due[kept] = p
                kept += 1
        for p in going[:gone]:
            image[p] = 0
        for p in going[:gone]:
            for step in around:
                if image[p + step]:
                    if looks[p + step] == 0:
                        due[kept] = p + step
                        kept += 1
                    looks[p + step] = 2
        count, turn = kept, 1 - turn
