"""How smooth a trained map is."""

import numpy as np

from somseg.som.lattice import Lattice
from somseg.som.nearest import Distance


def topographic_error(planes: np.ndarray, prototypes: np.ndarray, lattice: Lattice, distance: Distance) -> float:
    """Return the share of (features, N) samples whose best and second-best nodes are not neighbours."""
    if lattice.size < 2:
        return 0.0
    winners, neighbours, errors = distance.finder(prototypes)(planes), lattice.neighbours(), 0
    for node in np.unique(winners):
        others = np.delete(np.arange(lattice.size), node)
        runners_up = others[distance.finder(prototypes[others])(planes[:, winners == node])]
        errors += int(np.count_nonzero(~neighbours[node, runners_up]))
    return errors / len(winners)


def u_matrix(prototypes: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Return the (2 rows - 1, 2 columns - 1) distances between neighbours; a node's own cell holds their median."""
    out = np.zeros((2 * lattice.rows - 1, 2 * lattice.columns - 1))
    row, column = np.divmod(np.arange(lattice.size), lattice.columns)
    a, b = np.nonzero(lattice.neighbours())
    distances = np.linalg.norm(prototypes[a] - prototypes[b], axis=1)
    out[row[a] + row[b], column[a] + column[b]] = distances
    for node in np.unique(a):
        out[2 * row[node], 2 * column[node]] = np.median(distances[a == node])
    if lattice.topology == "rectangular":  # The cell amid four nodes takes its diagonals, per unit length.
        grid = prototypes.reshape(lattice.rows, lattice.columns, -1)
        diagonals = np.linalg.norm([grid[1:, 1:] - grid[:-1, :-1], grid[1:, :-1] - grid[:-1, 1:]], axis=-1)
        out[1::2, 1::2] = diagonals.mean(axis=0) / 2**0.5
    return out
