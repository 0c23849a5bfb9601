"""Colour image segmentation with self-organising maps and no training set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from somseg.core.errors import SomsegError
from somseg.core.version import __version__

if TYPE_CHECKING:
    from somseg import metrics
    from somseg.api import foreground, saliency, segment
    from somseg.batch.api import segment_files
    from somseg.core.image import Image
    from somseg.estimator import SOM
    from somseg.files.exports import export
    from somseg.files.label_writing import write_labels
    from somseg.files.reading import read_image
    from somseg.results.segmentation import Segmentation

__all__ = [
    "SOM",
    "Image",
    "Segmentation",
    "SomsegError",
    "__version__",
    "export",
    "foreground",
    "metrics",
    "read_image",
    "saliency",
    "segment",
    "segment_files",
    "write_labels",
]

# Loaded on first use, so that `somseg --help` needs no Numba and `segment` no scikit-learn.
_HOMES = {
    "SOM": "estimator",
    "Image": "core.image",
    "Segmentation": "results.segmentation",
    "foreground": "api",
    "read_image": "files.reading",
    "saliency": "api",
    "segment": "api",
    "segment_files": "batch.api",
    "export": "files.exports",
    "write_labels": "files.label_writing",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'somseg' has no attribute {name!r}")
    if name not in _HOMES:
        return import_module(f"somseg.{name}")
    return getattr(import_module(f"somseg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
