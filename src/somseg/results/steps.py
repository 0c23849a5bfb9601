"""What a method passed through on its way, kept so that it can be drawn."""

from dataclasses import dataclass, field

import numpy as np

from somseg.som.lattice import Lattice


@dataclass(frozen=True, eq=False)
class MapStep:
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
    maps: list[MapStep] = field(default_factory=list)
    planes: dict[str, np.ndarray] = field(default_factory=dict)
    choice: Choice | None = None
