"""How well a map fits its samples, and how smooth it is."""

import numpy as np

from somseg.som.lattice import Lattice
from somseg.som.nearest import Distance


def quantisation_error(planes: np.ndarray, prototypes: np.ndarray, winners: np.ndarray) -> float:
    """Mean Euclidean distance from a sample to its winner."""
    return float(np.linalg.norm(planes.T - prototypes[winners], axis=1).mean())


def topographic_error(planes: np.ndarray, prototypes: np.ndarray, lattice: Lattice, distance: Distance) -> float:
    """Share of samples whose best and second-best nodes are not neighbours."""
    if lattice.size < 2:
        return 0.0
    winners, neighbours, apart = distance.finder(prototypes)(planes), lattice.neighbours(), 0
    for node in np.unique(winners):
        others = np.delete(np.arange(lattice.size), node)
        seconds = others[distance.finder(prototypes[others])(planes[:, winners == node])]
        apart += int(np.count_nonzero(~neighbours[node, seconds]))
    return apart / len(winners)


def u_matrix(prototypes: np.ndarray, lattice: Lattice) -> np.ndarray:
    """(2 rows - 1, 2 columns - 1) distances between neighbours; a node's own cell holds their median."""
    out = np.zeros((2 * lattice.rows - 1, 2 * lattice.columns - 1))
    row, column = np.divmod(np.arange(lattice.size), lattice.columns)
    a, b = np.nonzero(lattice.neighbours())
    gaps = np.linalg.norm(prototypes[a] - prototypes[b], axis=1)
    out[row[a] + row[b], column[a] + column[b]] = gaps
    for node in np.unique(a):
        out[2 * row[node], 2 * column[node]] = np.median(gaps[a == node])
    if lattice.topology == "rectangular":  # The cell amid four nodes takes its diagonals, per unit length.
        grid = prototypes.reshape(lattice.rows, lattice.columns, -1)
        diagonals = np.linalg.norm([grid[1:, 1:] - grid[:-1, :-1], grid[1:, :-1] - grid[:-1, 1:]], axis=-1)
        out[1::2, 1::2] = diagonals.mean(axis=0) / 2**0.5
    return out
