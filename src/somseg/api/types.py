"""The kinds of value that the public functions accept."""

import os
from collections.abc import Mapping
from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike

from somseg.core.image import Image


class LazyArray(Protocol):
    """A Dask or Zarr array, described so that neither library need be installed."""

    @property
    def chunks(self) -> object: ...

    @property
    def blocks(self) -> object: ...


class PillowImage(Protocol):
    """A PIL image, described so that Pillow need not be imported."""

    @property
    def __array_interface__(self) -> Mapping[str, object]: ...


ImageLike: TypeAlias = str | os.PathLike[str] | Image | PillowImage | ArrayLike
MaskLike: TypeAlias = ArrayLike | PillowImage | LazyArray
