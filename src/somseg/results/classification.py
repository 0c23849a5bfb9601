"""What a model gives for one image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somseg.results.segmentation import Segmentation


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Segmentation):
    """A `Segmentation` whose classes are a model's, and so mean the same in every image."""

    _leads: np.ndarray
    _unusual: Callable[[], bool]

    @cached_property
    def confidence(self) -> np.ndarray:
        """(H, W) float32: 0 where the best two classes tie or the pixel is masked, 1 where there is no doubt."""
        return confidence_of(self._leads)

    @cached_property
    def unusual(self) -> bool:
        """Whether the image's colours or textures are unlike those that the model was fitted on."""
        return self._unusual()


def confidence_of(leads: np.ndarray) -> np.ndarray:
    """The gap between the chances of the best two classes, from their log odds."""
    return np.tanh(leads * np.float32(0.5))
