"""A file as a `Scene`: read a window at a time, and light enough to send to another process."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from somseg.core.image import Georeference, Image
from somseg.core.scene import first_pixel, is_huge
from somseg.io.decoding import decode_image, read_whole, reader_of, source_files, wrap_read_errors
from somseg.io.readers.georeferences import declared_nodata, read_georeference, sidecars
from somseg.io.readers.limits import UnreadableError
from somseg.io.reading import check_options

_opening = threading.Lock()


@dataclass(frozen=True)
class FileScene:
    """One plane of a file, with the options that it is read with. Each process opens the file for itself."""

    path: Path
    plane: int | None
    stamp: int  # Of its files, so that a long-lived worker never reads a changed one through an old header.
    shape: tuple[int, int]
    pixel_bytes: int
    place: Georeference | None
    nodata: float | None
    chosen: tuple[int | str, ...] | None = None  # Bands.
    pixel_size: tuple[float, float] | None = None
    mask: tuple[Path, int] | None = None  # Its file and stamp.

    @classmethod
    def open(
        cls,
        path: Path,
        bands: Sequence[int | str] | None = None,
        plane: int | None = None,
        pixel_size: float | tuple[float, float] | None = None,
        mask: Path | None = None,
    ) -> "FileScene":
        """Read only the header of a TIFF or a Zarr store. Other formats have no windows, and are read whole."""
        path, sides = path.absolute(), check_options(bands, plane, pixel_size)
        with wrap_read_errors(str(path)):
            stamp, beside = _stamp(path), sidecars(path)
            source, nodata = _source(path, plane, stamp, None), declared_nodata(beside)
            if isinstance(source, Image):
                size, place = source.pixels[0, 0].nbytes, source.place
            else:
                driver = source.read(slice(0, 1), slice(0, 1)).geo_driver
                size, place = source.pixel_bytes, read_georeference(path, driver, beside)
        chosen = None if bands is None else tuple(bands)
        scene = cls(path, plane, stamp, source.shape, size, place, nodata, chosen, sides)
        if mask is not None:
            with wrap_read_errors(f"the mask {mask}"):
                scene = replace(scene, mask=(mask.absolute(), _stamp(mask)))
            first_pixel(scene)  # So that a mask that does not fit is refused now.
        return scene

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def bands(self) -> int:
        return first_pixel(self).bands

    @property
    def cached_rows(self) -> int | None:
        """How many whole rows stay decoded, if a window cannot be decoded on its own."""
        source = self._source()
        return None if isinstance(source, Image) else source.cached_rows

    def window(self, rows: slice, columns: slice) -> Image:
        with wrap_read_errors(self.name):
            source = self._source()
            if isinstance(source, Image):
                image = source.window(rows, columns)
            else:
                image = decode_image(source.read(rows, columns), self.name, self.chosen, self.nodata)
        if self.pixel_size:
            image = replace(image, pixel_size=self.pixel_size)
        if self.mask:
            with _opening:
                mask = _opened_mask(*self.mask, self.name, self.shape, self.place, image.position, self.plane)
            image = image.masked(mask(rows, columns))
        return image

    def _source(self) -> Any:
        return _source(self.path, self.plane, self.stamp, self.chosen)


def is_huge_file(path: Path, plane: int | None = None) -> bool:
    """Tell whether a file is better read in windows."""
    try:
        windows = _windows(path, plane)
    except Exception:  # Reading it will say what is wrong.
        return False
    return bool(windows) and (is_huge(windows.shape, windows.pixel_bytes) or reader_of(path) == "ome_zarr")


def release() -> None:
    """Let go of the files and decoded strips that this process holds."""
    _opened.cache_clear()
    _opened_mask.cache_clear()


def _stamp(path: Path) -> int:
    return hash(tuple(file.stat().st_ctime_ns for file in source_files(path)))


def _source(path: Path, plane: int | None, stamp: int, bands: tuple[int | str, ...] | None) -> Any:
    with _opening:
        return _opened(path, plane, stamp, bands)


@lru_cache(maxsize=2)
def _opened(path: Path, plane: int | None, stamp: int, bands: tuple[int | str, ...] | None) -> Any:
    return _windows(path, plane) or read_whole(path, str(path), plane, bands)


@lru_cache(maxsize=1)
def _opened_mask(path: Path, stamp: int, *image: Any) -> Any:
    """Open a mask for reading in windows. `image` is what a `Grid` takes."""
    from somseg.io.annotations.areas import Grid
    from somseg.io.annotations.masks import open_mask

    grid = Grid(*image)
    with wrap_read_errors(f"the mask {path}"):
        try:
            windows = _windows(path, None)
        except UnreadableError:  # It may be a stack, like its image.
            windows = _windows(path, grid.plane)
        return open_mask(path, grid, windows)


def _windows(path: Path, plane: int | None) -> Any:
    if reader_of(path) == "ome_zarr":
        from somseg.io.readers.ome_zarr import ZarrWindows

        return ZarrWindows(path, plane)
    if reader_of(path) == "tiff":
        from somseg.io.readers.tiff_windows import TiffWindows

        windows = TiffWindows(path, plane)
        return windows if windows.has_windows else None
    return None
