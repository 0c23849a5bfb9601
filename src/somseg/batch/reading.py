"""How a command reads each of its images."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from somseg.api.images import as_scene
from somseg.batch.inputs import InputFile
from somseg.core.content import ContentScene
from somseg.core.errors import OptionError, SomsegError
from somseg.core.image import Image
from somseg.io.annotations.folder import AnnotationFolder, warn_unused
from somseg.io.decoding import source_files
from somseg.io.reading import check_options, read_image
from somseg.io.scenes import FileScene, is_huge_file


@dataclass(init=False)
class ReadOptions:
    """The options that say how each image of a run is read."""

    bands: tuple[int | str, ...] | None
    plane: int | None
    pixel_size: Any
    mask: Path | None  # One file for all images, or a folder of files named like them.
    keep_frame: bool

    def __init__(
        self, bands: Any = None, plane: int | None = None, size: Any = None, mask: Any = None, keep_frame: bool = False
    ) -> None:
        check_options(bands, plane, size)
        if mask is not None and not Path(mask).exists():
            raise OptionError(f"The mask {mask} does not exist.")
        self.bands, self.plane, self.pixel_size = None if bands is None else tuple(bands), plane, size
        self.mask = mask and Path(mask).absolute()  # A cluster's workers start elsewhere.
        self.keep_frame, self._made = bool(keep_frame), time.time_ns()

    def is_huge(self, source: InputFile) -> bool:
        return is_huge_file(source.path, self.plane)

    def read(self, source: InputFile) -> Image:
        """Read a whole image."""
        mask = self.mask_for(source)
        return read_image(source.path, bands=self.bands, plane=self.plane, pixel_size=self.pixel_size, mask=mask)

    def open(self, source: InputFile, tiled: bool | None = None) -> Image | FileScene:
        """Open an image in windows if it is `tiled`, as by default a huge one is, and otherwise read it."""
        if not (self.is_huge(source) if tiled is None else tiled):
            return self.read(source)
        return FileScene.open(source.path, self.bands, self.plane, self.pixel_size, self.mask_for(source))

    def content(self, source: InputFile, tiled: bool | None = None) -> Image | ContentScene:
        """Open an image likewise, with its frame and fill values masked."""
        return as_scene(self.open(source, tiled), keep_frame=self.keep_frame)

    def files_of(self, source: InputFile) -> list[Path]:
        """List every file that the image depends on."""
        return [file for path in (source.path, self.mask_for(source)) if path for file in source_files(path)]

    def mask_for(self, source: InputFile) -> Path | None:
        if self.mask is None or not self.mask.is_dir():
            return self.mask
        folder = _list_masks(self.mask, self._made)
        files = folder.files_for(source.name, layers=False)
        # A mask may lie beside its image, which has the same stem.
        if not (files := [path for path in files if path.resolve() != source.path.resolve()]):
            raise SomsegError(f"There is no mask for {source.name} in {self.mask}.")
        if len(files) > 1:
            raise SomsegError(f"Both {files[0]} and {files[1]} could be the mask of {source.name}. Remove one.")
        return files[0]

    def warn_of_unused_masks(self, sources: Sequence[InputFile]) -> None:
        if self.mask is not None and self.mask.is_dir():
            warn_unused(annotation_folder(self.mask, sources).unused(layers=False))


def annotation_folder(folder: Path, sources: Sequence[InputFile]) -> AnnotationFolder:
    return AnnotationFolder(folder, {source.name: source.path for source in sources})


@lru_cache(maxsize=1)
def _list_masks(folder: Path, made: int) -> AnnotationFolder:
    """Each process lists the masks once for each `ReadOptions`, and the list is never sent to another."""
    return AnnotationFolder(folder, {})
