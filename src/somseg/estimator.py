"""The SOM engine as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from somseg.core.errors import OptionError, SomsegError, check_choice, check_number, check_whole
from somseg.core.parallel import using_workers
from somseg.som import quality, training
from somseg.som.distinct import distinct
from somseg.som.lattice import TOPOLOGIES, Lattice
from somseg.som.nearest import DISTANCES, Distance

MAX_NODES = 10_000  # Training holds a table of nodes x nodes.


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Kohonen's self-organising map. It trains on every sample given.

    Parameters
    ----------
    shape : int, (int,) or (int, int)
        Nodes in a 1-D string, or rows and columns.
    epochs : int
        Passes over the samples, in all.
    topology : "hexagonal" or "rectangular"
    init : "linear" or "random"
        Start on the plane of the two main axes, or on random samples.
    training : "batch" or "sequential"
    distance : "euclidean", "inner-product", "min-max", "mahalanobis" or "simplified-mahalanobis"
        How the winner is picked (Lo & Pei 1999, equations 1 to 5).
    radius : (float, float), optional
        Neighbourhood radius at the start and the end. By default from an eighth of the longer side
        (a quarter after a random start), rounded up, to 1.
    learning_rate : float
        For sequential training; it falls to a hundredth of this.
    random_state : int, RandomState or None
    workers : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    prototypes_ : (nodes, features) array, row by row
    labels_ : the winning node of each training sample
    hits_ : the number of training samples that each node wins
    u_matrix_ : (2 rows - 1, 2 columns - 1) distances between neighbouring prototypes
    """

    def __init__(
        self,
        shape: int | tuple[int, ...] = (9, 9),
        *,
        epochs: int = 10,
        topology: str = "hexagonal",
        init: str = "linear",
        training: str = "batch",
        distance: str = "euclidean",
        radius: tuple[float, float] | None = None,
        learning_rate: float = 0.5,
        random_state: Any = 0,
        workers: int | None = None,
    ) -> None:
        self.shape = shape
        self.epochs = epochs
        self.topology = topology
        self.init = init
        self.training = training
        self.distance = distance
        self.radius = radius
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> "SOM":
        """Train on (samples, features)."""
        lattice, radii = self._checked_settings()
        samples = self._checked(X, reset=True)
        self._place_origin(samples)
        planes = self._planes(samples)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        distance = Distance.fit(self.distance, planes)
        unique, repeats, restore = distinct(planes)
        if self.init == "linear":
            nodes = training.linear_start(unique, lattice, repeats)
        else:
            nodes = training.random_start(planes, lattice, rng)
        if self.training == "batch":
            with using_workers(self.workers):
                nodes = training.train_batch(
                    unique, nodes, lattice, np.linspace(*radii, self.epochs), distance, repeats
                )
        else:
            order = np.concatenate([rng.permutation(len(samples)) for _ in range(self.epochs)])
            nodes = training.train_sequential(planes, nodes, lattice, order, radii, distance, self.learning_rate)
        self._lattice, self._distance, self._nodes = lattice, distance, nodes
        self._n_features_out = lattice.size
        self.prototypes_ = nodes * self._unit + self._origin
        self.labels_ = distance.finder(nodes)(unique)[restore]
        self.hits_ = np.bincount(self.labels_, minlength=lattice.size)
        return self

    @property
    def u_matrix_(self) -> np.ndarray:
        return quality.u_matrix(self.prototypes_, self._lattice)

    def predict(self, X: Any) -> np.ndarray:
        """The winning node of each sample."""
        planes = self._planes(self._checked(X))
        return self._distance.finder(self._nodes)(planes)

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).labels_

    def transform(self, X: Any) -> np.ndarray:
        """(samples, nodes) Euclidean distances to the prototypes."""
        return euclidean_distances(self._checked(X) - self._origin, self.prototypes_ - self._origin)

    def quantisation_error(self, X: Any) -> float:
        """Mean Euclidean distance from a sample to its winner."""
        return quality.quantisation_error(self._checked(X).T, self.prototypes_, self.predict(X))

    def topographic_error(self, X: Any) -> float:
        """Share of samples whose best and second-best nodes are not neighbours."""
        planes = self._planes(self._checked(X))
        return quality.topographic_error(planes, self._nodes, self._lattice, self._distance)

    def score(self, X: Any, y: Any = None) -> float:
        """The quantisation error, negated so that more is better."""
        return -self.quantisation_error(X)

    def _checked_settings(self) -> tuple[Lattice, tuple[float, float]]:
        sides = tuple(self.shape) if isinstance(self.shape, tuple | list) else (self.shape,)
        for side in sides:
            check_whole("Each side of shape", side, 1)
        if len(sides) not in (1, 2) or np.prod(sides) > MAX_NODES:
            raise OptionError(f"shape must have one or two sides and at most {MAX_NODES} nodes, not {sides}.")
        check_whole("epochs", self.epochs, 1)
        check_choice("topology", self.topology, TOPOLOGIES)
        check_choice("init", self.init, training.STARTS)
        check_choice("training", self.training, training.TRAININGS)
        check_choice("distance", self.distance, DISTANCES)
        check_number("learning_rate", self.learning_rate, 0, 1)
        radii = (-(-max(sides) // (8 if self.init == "linear" else 4)), 1) if self.radius is None else self.radius
        if np.shape(radii) != (2,):
            raise OptionError(f"radius must be a pair, (start, end), not {radii!r}.")
        for radius in radii:
            check_number("Each radius", radius, 0, MAX_NODES)
        return Lattice(sides[0], sides[1] if len(sides) == 2 else 1, self.topology), radii

    def _checked(self, X: Any, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        try:
            return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])
        except ValueError as error:
            raise SomsegError(str(error)) from error

    def _place_origin(self, samples: np.ndarray) -> None:
        """Kernels work in float32, so move the samples near zero and to about unit size."""
        some = samples[:: max(len(samples) // 1024, 1)].astype(np.float64)
        movable = self.distance not in ("inner-product", "min-max")
        self._origin = (
            some.mean(axis=0).astype(samples.dtype).astype(np.float64) if movable else np.zeros(samples.shape[1])
        )
        self._unit = 2.0 ** int(np.frexp(np.abs(some - self._origin).max())[1])

    def _planes(self, samples: np.ndarray) -> np.ndarray:
        planes = np.empty(samples.shape[::-1], np.float32)
        for plane, column, origin in zip(planes, samples.T, self._origin, strict=True):
            np.multiply(column - origin.astype(samples.dtype), 1 / self._unit, out=plane, casting="same_kind")
        return planes
