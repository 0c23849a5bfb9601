"""What a model gives for one image."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from somseg.core.memo import cached_property
from somseg.results.segmentation import Segmentation


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Segmentation):
    """A `Segmentation` whose classes are a model's, and so mean the same in every image.

    Attributes
    ----------
    confidence : (H, W) float32, the gap between the chances of the best two classes
        It is 0 where they tie or the pixel is masked, and 1 where there is no doubt.
    """

    confidence: np.ndarray
    _unusual: Callable[[], bool]

    @cached_property
    def unusual(self) -> bool:
        """Whether the image's colours or textures are unlike those that the model was fitted on."""
        return self._unusual()
