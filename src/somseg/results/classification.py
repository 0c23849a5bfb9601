"""The result of applying a model to one image."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from somseg.core.memo import cached_property
from somseg.results.segmentation import Segmentation


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Segmentation):
    """A `Segmentation` whose classes are a model's, and so mean the same in every image.

    `Model.classify` returns it. It has every attribute and method of a `Segmentation`, and those below.

    Attributes
    ----------
    confidence : (H, W) float32 array
        The gap between the probabilities of the best two classes. It is 0 where they tie or the pixel is masked,
        and 1 where there is no doubt.

    Examples
    --------
    >>> result = somseg.fit(photo, n_classes=3).classify(photo)
    >>> doubtful = result.confidence < 0.2
    >>> result.n_classes, result.unusual
    (3, False)
    """

    confidence: np.ndarray
    _is_unusual: Callable[[], bool]

    @cached_property
    def unusual(self) -> bool:
        """Whether the image's colours or textures are unlike those that the model was fitted on."""
        return self._is_unusual()
