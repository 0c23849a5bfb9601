"""A method's intermediate results, kept so that they can be drawn."""

from dataclasses import dataclass, field

import numpy as np

from somseg.som.lattice import Lattice


@dataclass(frozen=True, eq=False)
class MapStep:
    """One self-organising map that a method trained."""

    title: str
    lattice: Lattice
    prototypes: np.ndarray
    nodes: np.ndarray  # An image of each pixel's node, from 1.
    clusters: np.ndarray | None = None  # Each node's cluster, from 1; 0 if it was dropped.
    box: tuple[slice, slice] = field(default_factory=lambda: (slice(None), slice(None)))  # What `nodes` covers.


@dataclass(frozen=True)
class Choice:
    """The criterion's value for each number of classes tried."""

    criterion: str
    scores: dict[int, float]
    chosen: int


@dataclass(frozen=True, eq=False)
class Steps:
    """The intermediate results of a method, which `Segmentation.explain` draws.

    Attributes
    ----------
    maps : list of MapStep
        The self-organising maps that it trained. Each has a `title`, a `lattice`, (nodes, features) `prototypes`,
        an image of each pixel's node from 1 in `nodes`, and perhaps each node's cluster in `clusters`.
    planes : dict of str to 2-D array
        Feature images by title, such as the saliency.
    choice : Choice or None
        If it chose the number of classes: the `criterion`, its `scores` by number, and the number `chosen`.

    Examples
    --------
    >>> steps = somseg.segment(photo, "som-k").steps
    >>> len(steps.maps[0].prototypes), sorted(steps.choice.scores)
    (81, [2, 3, 4, 5, 6, 7, 8, 9])
    """

    maps: list[MapStep] = field(default_factory=list)
    planes: dict[str, np.ndarray] = field(default_factory=dict)
    choice: Choice | None = None
