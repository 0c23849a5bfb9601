"""Where a map's nodes sit."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

Topology = Literal["hexagonal", "rectangular"]


@dataclass(frozen=True)
class Lattice:
    """A grid of nodes, numbered row by row. One column makes a 1-D map."""

    rows: int
    columns: int = 1
    topology: str = "hexagonal"

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def positions(self) -> np.ndarray:
        """Return the (nodes, 2) positions as x and y, with neighbours one unit apart."""
        row, column = np.divmod(np.arange(self.size), self.columns)
        if self.topology == "hexagonal" and self.columns > 1:
            return np.column_stack([column + 0.5 * (row % 2), row * 3**0.5 / 2])
        return np.column_stack([column, row]).astype(float)

    def neighbours(self) -> np.ndarray:
        """Return the (nodes, nodes) bool adjacency matrix."""
        squared = self.squared_distances()
        return (squared > 0) & (squared < 1.01)

    def neighbourhood(self, radius: float) -> np.ndarray:
        """Return the (nodes, nodes) Gaussian weights; radius 0 leaves each node on its own."""
        return np.exp(self.squared_distances() * (-0.5 / radius**2)) if radius > 0 else np.eye(self.size)

    def squared_distances(self) -> np.ndarray:
        """Return the (nodes, nodes) squared distances on the lattice. The array is cached, so do not change it."""
        return _squared_distances(self)


@lru_cache(maxsize=16)
def _squared_distances(lattice: Lattice) -> np.ndarray:
    x, y = lattice.positions().T
    return (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2
