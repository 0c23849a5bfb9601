"""The SOM engine as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from somseg.core.errors import OptionError, SomsegError, check_choice, check_number, check_whole
from somseg.core.parallel import using_workers
from somseg.som import quality, training
from somseg.som.distinct import distinct_samples
from somseg.som.lattice import Lattice, Topology
from somseg.som.nearest import DISTANCES, Distance, DistanceName

MAX_NODES = 10_000  # Training holds a table of nodes x nodes.
Start = Literal["linear", "random"]
Training = Literal["batch", "sequential"]

if TYPE_CHECKING:  # scikit-learn has no types, and an untyped base would let any misspelt attribute pass.

    class _Transformer:
        n_features_in_: int
        feature_names_in_: np.ndarray

        def get_params(self, deep: bool = True) -> dict[str, object]: ...
        def set_params(self, **params: object) -> Self: ...
        def set_output(self, *, transform: str | None = None) -> Self: ...
        def fit_transform(self, X: ArrayLike, y: object = None) -> np.ndarray: ...
        def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray: ...
else:

    class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator): ...


class SOM(_Transformer):
    """Kohonen's self-organising map, as a scikit-learn estimator. It trains on every sample given.

    Parameters
    ----------
    shape : int, (int,) or (int, int)
        The number of nodes in a 1-D map, or its rows and columns.
    epochs : int
        The number of passes over the samples.
    topology : {"hexagonal", "rectangular"}
        How the nodes are laid out.
    init : {"linear", "random"}
        Whether to start on the plane of the two principal axes, or on random samples.
    training : {"batch", "sequential"}
        Whether to update the prototypes after each pass, or after each sample.
    distance : {"euclidean", "inner-product", "min-max", "mahalanobis", "simplified-mahalanobis"}
        How the winning node is picked (Lo & Pei 1999, equations 1 to 5).
    radius : (float, float), optional
        The neighbourhood radius at the start and the end. By default it falls from an eighth of the longer side
        (a quarter after a random start), rounded up, to 1.
    learning_rate : float
        The first rate of sequential training, which falls to a hundredth of it.
    random_state : int, RandomState or None
        The seed of a random start and of sequential training's order.
    workers : int, optional
        The number of threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    prototypes_ : (nodes, features) array
        The prototype of each node, row by row.
    labels_ : (samples,) array
        The winning node of each training sample, from 0.
    hits_ : (nodes,) array
        The number of training samples that each node wins.

    References
    ----------
    T. Kohonen, "Self-Organizing Maps", Springer, 2001.

    Examples
    --------
    >>> som = somseg.SOM((4, 4)).fit(photo.reshape(-1, 3))
    >>> sixteen_colours = som.prototypes_[som.labels_].reshape(photo.shape)
    """

    def __init__(
        self,
        shape: int | tuple[int, ...] = (9, 9),
        *,
        epochs: int = 10,
        topology: Topology = "hexagonal",
        init: Start = "linear",
        training: Training = "batch",
        distance: DistanceName = "euclidean",
        radius: tuple[float, float] | None = None,
        learning_rate: float = 0.5,
        random_state: int | np.random.RandomState | None = 0,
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

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : (samples, features) array
            The samples.
        y : None
            Ignored; scikit-learn's pipelines pass it.

        Returns
        -------
        SOM
            This estimator.

        Examples
        --------
        >>> somseg.SOM((4, 4)).fit(photo.reshape(-1, 3)).prototypes_.shape
        (16, 3)
        """
        lattice, radii = self._check_settings()
        samples = self._check_samples(X, reset=True)
        self._choose_origin(samples)
        planes = self._to_planes(samples)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        distance = Distance.fit(self.distance, planes)
        unique, repeats, inverse = distinct_samples(planes)
        if self.init == "linear":
            nodes = training.linear_start(unique, lattice, repeats)
        else:
            nodes = training.random_start(planes, lattice, rng)
        if self.training == "batch":
            schedule = np.linspace(*radii, self.epochs)
            with using_workers(self.workers):
                nodes = training.train_batch(unique, nodes, lattice, schedule, distance, repeats)
        else:
            order = np.concatenate([rng.permutation(len(samples)) for _ in range(self.epochs)])
            nodes = training.train_sequential(planes, nodes, lattice, order, radii, distance, self.learning_rate)
        self._lattice, self._distance, self._nodes = lattice, distance, nodes
        self._n_features_out = lattice.size
        self.prototypes_: np.ndarray = nodes * self._unit + self._origin
        self.labels_: np.ndarray = distance.finder(nodes)(unique)[inverse]
        self.hits_: np.ndarray = np.bincount(self.labels_, minlength=lattice.size)
        return self

    @property
    def u_matrix_(self) -> np.ndarray:
        """The distances between neighbouring prototypes, as a (2 rows - 1, 2 columns - 1) array."""
        return quality.u_matrix(self.prototypes_, self._lattice)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find the winning node of each sample.

        Parameters
        ----------
        X : (samples, features) array
            The samples.

        Returns
        -------
        (samples,) int32 array
            Nodes count from 0, row by row.

        Examples
        --------
        >>> pixels = photo.reshape(-1, 3)
        >>> som = somseg.SOM((4, 4)).fit(pixels)
        >>> som.predict([[0, 0, 0], [255, 255, 255]]).shape
        (2,)
        """
        planes = self._to_planes(self._check_samples(X))
        return self._distance.finder(self._nodes)(planes)

    def fit_predict(self, X: ArrayLike, y: object = None) -> np.ndarray:
        """Train the map, and return the winning node of each sample.

        Parameters
        ----------
        X : (samples, features) array
            The samples.
        y : None
            Ignored; scikit-learn's pipelines pass it.

        Returns
        -------
        (samples,) int32 array
            The same as `labels_`.

        Examples
        --------
        >>> nodes = somseg.SOM(8).fit_predict(photo.reshape(-1, 3)).reshape(photo.shape[:2])
        """
        return self.fit(X).labels_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Compute the distance from each sample to every prototype.

        Parameters
        ----------
        X : (samples, features) array
            The samples.

        Returns
        -------
        (samples, nodes) array
            Euclidean distances, whatever `distance` is.

        Examples
        --------
        >>> pixels = photo.reshape(-1, 3)
        >>> som = somseg.SOM((4, 4)).fit(pixels)
        >>> som.transform(pixels[:5]).shape
        (5, 16)
        """
        return euclidean_distances(self._check_samples(X) - self._origin, self.prototypes_ - self._origin)

    def quantisation_error(self, X: ArrayLike) -> float:
        """Measure how closely the prototypes fit the samples.

        Parameters
        ----------
        X : (samples, features) array
            The samples.

        Returns
        -------
        float
            The mean Euclidean distance from a sample to its winner.

        Examples
        --------
        >>> pixels = photo.reshape(-1, 3)
        >>> som = somseg.SOM((4, 4)).fit(pixels)
        >>> som.quantisation_error(pixels) < 50
        True
        """
        return float(np.linalg.norm(self._check_samples(X) - self.prototypes_[self.predict(X)], axis=1).mean())

    def topographic_error(self, X: ArrayLike) -> float:
        """Measure how well the map keeps similar samples together.

        Parameters
        ----------
        X : (samples, features) array
            The samples.

        Returns
        -------
        float
            The share of samples whose best and second-best nodes are not neighbours.

        Examples
        --------
        >>> pixels = photo.reshape(-1, 3)
        >>> som = somseg.SOM((4, 4)).fit(pixels)
        >>> som.topographic_error(pixels) < 0.5
        True
        """
        planes = self._to_planes(self._check_samples(X))
        return quality.topographic_error(planes, self._nodes, self._lattice, self._distance)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Score the map for scikit-learn's model selection.

        Parameters
        ----------
        X : (samples, features) array
            The samples.
        y : None
            Ignored; scikit-learn's pipelines pass it.

        Returns
        -------
        float
            The quantisation error, negated so that more is better.

        Examples
        --------
        >>> pixels = photo.reshape(-1, 3)
        >>> som = somseg.SOM((4, 4)).fit(pixels)
        >>> som.score(pixels) == -som.quantisation_error(pixels)
        True
        """
        return -self.quantisation_error(X)

    def _check_settings(self) -> tuple[Lattice, tuple[float, float]]:
        """Check the parameters, and return the lattice and the first and last radius."""
        sides = tuple(self.shape) if isinstance(self.shape, tuple | list) else (self.shape,)
        for side in sides:
            check_whole("Each side of shape", side, 1)
        if len(sides) not in (1, 2) or np.prod(sides) > MAX_NODES:
            raise OptionError(f"shape must have one or two sides and at most {MAX_NODES} nodes, not {sides}.")
        check_whole("epochs", self.epochs, 1)
        check_choice("topology", self.topology, get_args(Topology))
        check_choice("init", self.init, get_args(Start))
        check_choice("training", self.training, get_args(Training))
        check_choice("distance", self.distance, DISTANCES)
        check_number("learning_rate", self.learning_rate, 0, 1)
        radii = (-(-max(sides) // (8 if self.init == "linear" else 4)), 1) if self.radius is None else self.radius
        if np.shape(radii) != (2,):
            raise OptionError(f"radius must be a pair, (start, end), not {radii!r}.")
        for radius in radii:
            check_number("Each radius", radius, 0, MAX_NODES)
        return Lattice(sides[0], sides[1] if len(sides) == 2 else 1, self.topology), radii

    def _check_samples(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        try:
            return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])
        except ValueError as error:
            raise SomsegError(str(error)) from error

    def _choose_origin(self, samples: np.ndarray) -> None:
        """Choose the shift and scale that bring samples near zero and to unit size, since kernels work in float32."""
        subset = samples[:: max(len(samples) // 1024, 1)].astype(np.float64)
        centre = subset.mean(axis=0).astype(samples.dtype).astype(np.float64)
        self._origin = np.zeros_like(centre) if self.distance in ("inner-product", "min-max") else centre
        self._unit = 2.0 ** int(np.frexp(np.abs(subset - self._origin).max())[1])

    def _to_planes(self, samples: np.ndarray) -> np.ndarray:
        """Shift and scale (samples, features) into the (features, samples) float32 that kernels take."""
        planes = np.empty(samples.shape[::-1], np.float32)
        for plane, column, origin in zip(planes, samples.T, self._origin, strict=True):
            np.multiply(column - origin.astype(samples.dtype), 1 / self._unit, out=plane, casting="same_kind")
        return planes
