"""What classes are called and how they are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from somseg.results.colours import label_colours


@dataclass(frozen=True, eq=False)
class Legend:
    """The names and colours of a result's classes.

    Attributes
    ----------
    colours : (greatest class + 1, 3) uint8 array
        The RGB colour of each class, indexed by its number.
    names : mapping of int to str, or None
        A model's class names. None if the classes belong to one image.
    image_name : str
        The name of that one image.

    Examples
    --------
    >>> somseg.segment(photo, n_regions=3).legend.numbers
    [1, 2, 3]
    """

    colours: np.ndarray
    names: Mapping[int, str] | None = None
    image_name: str = "image"

    @classmethod
    def for_one_image(cls, n_classes: int, image_name: str) -> "Legend":
        """Make the legend of classes that were found in one image alone.

        Parameters
        ----------
        n_classes : int
            The number of classes.
        image_name : str
            The image's name or path.

        Returns
        -------
        Legend
            Classes 1 to `n_classes`, in the default colours.

        Examples
        --------
        >>> somseg.Legend.for_one_image(2, "photos/leaf.jpg").name(2)
        'leaf.jpg #2'
        """
        return cls(label_colours(n_classes), image_name=PurePath(image_name).name)

    @property
    def shared(self) -> bool:
        """Whether the classes are a model's, and so mean the same in every image."""
        return self.names is not None

    @property
    def numbers(self) -> list[int]:
        """The class numbers, in rising order."""
        return sorted(self.names) if self.names is not None else list(range(1, len(self.colours)))

    def name(self, number: int) -> str:
        """Return the name of a class.

        Parameters
        ----------
        number : int
            One of `numbers`.

        Returns
        -------
        str
            A model's name for the class. Any other class carries its image's name, so that nobody takes it for
            another image's.

        Examples
        --------
        >>> somseg.segment(photo).legend.name(1)
        'The image #1'
        """
        return self.names[number] if self.names is not None else f"{self.image_name} #{number}"
