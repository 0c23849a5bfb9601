"""Guo and Hall's two-pass thinning."""

import numpy as np

from somseg.core.kernels.jit import kernel


def thin_lines(mask: np.ndarray) -> np.ndarray:
    """Thin the true pixels of an (H, W) mask to lines one pixel wide, and return them as a new mask."""
    image, width = np.pad(np.ascontiguousarray(mask, bool), 1).view(np.uint8), mask.shape[1] + 2
    neighbours = np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])
    pending = np.flatnonzero(image.view(bool))
    _thin(image.ravel(), neighbours, _REMOVABLE, pending, np.empty_like(pending), image.ravel() * np.uint8(2))
    return image[1:-1, 1:-1].astype(bool)


def _thinning_tables() -> np.ndarray:
    """Tabulate by (pass, pattern) whether the centre goes. Bit i is neighbour i, anticlockwise from east."""
    x = np.arange(256) >> np.arange(8)[:, None] & 1 > 0
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    one_arm = (~sides & (corners | next_sides)).sum(axis=0) == 1
    thickness = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    removable = one_arm & (thickness >= 2) & (thickness <= 3)
    faces = (x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]
    return np.array([removable & ~face for face in faces])


_REMOVABLE = _thinning_tables()


@kernel
def _thin(
    image: np.ndarray,
    neighbours: np.ndarray,
    removable: np.ndarray,
    pending: np.ndarray,
    removed: np.ndarray,
    visits: np.ndarray,
) -> None:
    """Thin the flat, padded `image` in place. `neighbours` holds the eight flat offsets.

    `pending` starts as the positions of the set pixels, `visits_left` as 2 on those, and `removed` is scratch space.
    A pixel is visited once in each kind of pass, and again only after a neighbour has gone.
    """
    count, turn = len(pending), 0
    while count:
        kept = n_removed = 0
        for p in pending[:count]:
            pattern = 0
            for bit in range(8):
                pattern |= image[np.uint64(p + neighbours[bit])] << bit
            visits[p] -= 1
            if removable[turn, pattern]:
                removed[n_removed] = p
                n_removed += 1
            elif visits[p]:
                pending[kept] = p
                kept += 1
        for p in removed[:n_removed]:
            image[p] = 0
        for p in removed[:n_removed]:
            for step in neighbours:
                if image[p + step]:
                    if visits[p + step] == 0:
                        pending[kept] = p + step
                        kept += 1
                    visits[p + step] = 2
        count, turn = kept, 1 - turn
