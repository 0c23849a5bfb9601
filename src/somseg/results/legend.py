"""What classes are called and how they are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from somseg.results.colours import label_colours


@dataclass(frozen=True, eq=False)
class Legend:
    colours: np.ndarray  # (greatest class + 1, 3) uint8, indexed by class.
    names: Mapping[int, str] | None = None  # A model's classes, which mean the same in every image.
    image_name: str = "image"

    @classmethod
    def for_one_image(cls, n_classes: int, image_name: str) -> "Legend":
        return cls(label_colours(n_classes), image_name=PurePath(image_name).name)

    @property
    def shared(self) -> bool:
        return self.names is not None

    @property
    def numbers(self) -> list[int]:
        return sorted(self.names) if self.names is not None else list(range(1, len(self.colours)))

    def name(self, number: int) -> str:
        """A class of one image carries that image's name, so that nobody takes it for another image's."""
        return self.names[number] if self.names is not None else f"{self.image_name} #{number}"
