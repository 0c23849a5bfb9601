"""Peer-group filtering (Deng, Kenney, Moore & Manjunath 1999): smoothing that keeps edges and drops impulses."""

import numpy as np

from somseg.core.kernels.jit import kernel
from somseg.features.colour import colour_planes

REACH = 2
IMPULSE_GAP = 12.0  # In L*u*v* units.
MOST_IMPULSES = 3


def peer_groups(rgb: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (3, N) mean L*u*v* of the peers of the pixels at N flat positions, and how much they differ, (N,)."""
    height, width = rgb.shape[:2]
    y, x = np.divmod(positions[:, None], width)
    offsets = np.arange(-REACH, REACH + 1)
    flat = (y + offsets).clip(0, height - 1)[:, :, None] * width + (x + offsets).clip(0, width - 1)[:, None]
    windows = colour_planes(rgb.reshape(-1, 3).take(flat.ravel(), axis=0), "luv").reshape(3, len(positions), -1)
    distances = np.sqrt(np.square(windows - windows[:, :, windows.shape[2] // 2, None]).sum(axis=0))
    colours, roughness = np.zeros((3, len(positions)), np.float32), np.empty(len(positions))
    _average_peers(windows, distances, np.sort(distances, axis=1), colours, roughness)
    return colours, roughness


@kernel
def _average_peers(
    windows: np.ndarray, distances: np.ndarray, ordered: np.ndarray, colours: np.ndarray, roughness: np.ndarray
) -> None:
    """Fill `colours` and `roughness` from (3, N, 25) windows, their distances from the centre, and those sorted."""
    size = ordered.shape[1]
    for i in range(len(ordered)):
        row, first, stop = ordered[i], 0, size
        for k in range(1, MOST_IMPULSES + 1):
            if row[k] - row[k - 1] > IMPULSE_GAP:
                first = k
            if row[size - k] - row[size - k - 1] > IMPULSE_GAP:
                stop = size - k
        whole = squares = 0.0
        for k in range(first, stop):
            whole += row[k]
            squares += np.float64(row[k]) ** 2
        # Fisher's criterion picks the cut between the peers and the rest.
        near, best, last = 0.0, np.inf, first
        for k in range(first, stop - 2):
            near += row[k]
            near_mean, far_mean = near / (k + 1 - first), (whole - near) / (stop - k - 1)
            score = (squares - near * near_mean - (whole - near) * far_mean) / ((far_mean - near_mean) ** 2 + 1e-12)
            if score < best:
                best, last = score, k
        count = 0
        for k in range(size):
            peer = (row[first] <= distances[i, k]) & (distances[i, k] <= row[last])
            count += peer
            for band in range(3):
                colours[band, i] += peer * windows[band, i, k]
        for band in range(3):
            colours[band, i] /= count
        roughness[i] = row[last] - row[first]
