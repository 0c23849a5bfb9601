"""Colour image segmentation with self-organising maps and no training set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from somseg.core.errors import SomsegError
from somseg.core.version import __version__

if TYPE_CHECKING:
    from somseg import metrics as metrics
    from somseg.api.fit import Lesson as Lesson
    from somseg.api.fit import fit as fit
    from somseg.api.model import Model as Model
    from somseg.api.model import load_model as load_model
    from somseg.api.segment import foreground as foreground
    from somseg.api.segment import saliency as saliency
    from somseg.api.segment import segment as segment
    from somseg.batch.api import classify_files as classify_files
    from somseg.batch.api import segment_files as segment_files
    from somseg.batch.evaluation.run import evaluate as evaluate
    from somseg.core.image import Image as Image
    from somseg.estimator import SOM as SOM
    from somseg.io.exports import export as export
    from somseg.io.reading import read_image as read_image
    from somseg.io.writers.rasters import write_labels as write_labels
    from somseg.results.classification import Classification as Classification
    from somseg.results.segmentation import Segmentation as Segmentation

# Loaded on first use, so that `somseg --help` needs no Numba and `segment` no scikit-learn.
_NAMES = {
    "api.fit": ("Lesson", "fit"),
    "api.model": ("Model", "load_model"),
    "api.segment": ("foreground", "saliency", "segment"),
    "batch.api": ("classify_files", "segment_files"),
    "core.image": ("Image",),
    "estimator": ("SOM",),
    "batch.evaluation.run": ("evaluate",),
    "io.exports": ("export",),
    "io.writers.rasters": ("write_labels",),
    "io.reading": ("read_image",),
    "results.classification": ("Classification",),
    "results.segmentation": ("Segmentation",),
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
__all__ = ["SomsegError", "__version__", "metrics"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'somseg' has no attribute {name!r}")
    if name not in _HOMES:
        return import_module(f"somseg.{name}")
    return getattr(import_module(f"somseg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
