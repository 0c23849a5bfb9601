"""Define what an annotation lies on, and what it is read as."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from somseg.core.errors import SomsegError
from somseg.core.image import Georeference, Image
from somseg.core.scene import Scene, first_pixel

VOID = -1  # The label of pixels that a file says to ignore.

Key = int | str  # A class as a file knows it: a number, a painted colour such as "#ff0000", or a name.


@dataclass(frozen=True, eq=False)
class Grid:
    """Describes the image that an annotation belongs to."""

    name: str
    shape: tuple[int, int]
    place: Georeference | None = None
    position: tuple[int, int] | None = None  # In a stack: (z, t), from 0.
    plane: int | None = None  # Its number in the stack, from 1.
    pixels: np.ndarray | None = None  # (H, W, bands), unless the image is huge.

    @classmethod
    def from_scene(cls, scene: Scene, plane: int | None = None) -> "Grid":
        position = first_pixel(scene).position
        pixels = scene.pixels if isinstance(scene, Image) else None
        return cls(scene.name, scene.shape, scene.place, position, plane, pixels)

    def check_fit(self, path: Path, shape: tuple[int, ...]) -> None:
        """Refuse an annotation whose height and width are not the image's."""
        if shape != self.shape:
            raise SomsegError(f"{path} has shape {shape}, but {self.name} has shape {self.shape}.")


@dataclass(frozen=True, eq=False)
class Areas:
    """Holds a label image, in which 0 is unlabelled and `VOID` is to be ignored."""

    labels: np.ndarray  # (H, W) integers.
    colours: dict[int, str] = field(default_factory=dict)  # How labels look, where that may be what identifies them.
    painted: bool = False  # Whether the file holds only colours, so that the numbers mean nothing.
    lossy: bool = False  # Whether the colours are only near those that were painted.


def void_value(present: np.ndarray) -> int | None:
    """Return 255 or 65,535 if it stands far above the rest of the sorted labels, since then it is no class."""
    top, rest = int(present[-1]), present[:-1]
    return top if top in (255, 65_535) and 0 < rest.max(initial=0) < top // 5 else None
