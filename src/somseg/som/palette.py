"""A map trained on a sample of pixels, ready to give every pixel its nearest node."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from somseg.core.memo import cached_property
from somseg.som.lattice import Lattice
from somseg.som.nearest import EUCLIDEAN, Distance, NearestFinder
from somseg.som.training import linear_start, train_batch, train_sequential


@dataclass(frozen=True, eq=False)
class Palette:
    """A trained map: its lattice, its (nodes, features) prototypes, and the distance that picks a winner."""

    lattice: Lattice
    prototypes: np.ndarray
    distance: Distance = EUCLIDEAN

    @classmethod
    def train(
        cls, sample: np.ndarray, lattice: Lattice, radii: Sequence[float], distance: Distance = EUCLIDEAN
    ) -> "Palette":
        """Train in batches on a (features, N) sample, one pass for each radius. Nothing in it is random."""
        return cls(lattice, train_batch(sample, linear_start(sample, lattice), lattice, radii, distance), distance)

    @classmethod
    def train_sequentially(
        cls,
        sample: np.ndarray,
        lattice: Lattice,
        radii: Sequence[float],
        rng: np.random.Generator,
        distance: Distance = EUCLIDEAN,
    ) -> "Palette":
        """Train on a (features, N) sample, with one shuffled pass for each radius and an update after every sample."""
        order = np.concatenate([rng.permutation(sample.shape[1]) for _ in radii])
        start = linear_start(sample, lattice)
        return cls(lattice, train_sequential(sample, start, lattice, order, (radii[0], radii[-1]), distance), distance)

    @cached_property
    def winners(self) -> NearestFinder:
        """The function from (features, N) planes to their (N,) winning nodes."""
        return self.distance.finder(self.prototypes)

    def revive_dead_nodes(self, sample: np.ndarray) -> "Palette":
        """Move nodes that win nothing to where the error is greatest. A 1-D map leaves such nodes between clusters."""
        prototypes, size = self.prototypes.copy(), self.lattice.size
        for _ in range(size):
            winners = self.distance.finder(prototypes)(sample)
            hits = np.bincount(winners, minlength=size)
            if hits.all():
                break
            errors = np.square(sample.T - prototypes[winners]).sum(axis=1)
            if errors.max() < 1e-9:
                break
            worst = np.bincount(winners, errors).argmax()
            prototypes[hits.argmin()] = sample[:, np.where(winners == worst, errors, -1).argmax()]
            prototypes = train_batch(sample, prototypes, self.lattice, (0, 0), self.distance)
        return Palette(self.lattice, prototypes, self.distance)
