"""Write label images too large for memory block by block, as tiled TIFF with overviews."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.atomic import atomic_path, partial_name, write_bytes
from somseg.core.image import Georeference
from somseg.core.tiles import Box
from somseg.io.writers.tiff_tags import first_page_options, is_ome, tiff_options, write_sidecar

BLOCK = 512
BLOCKS_PER_TASK = 64

# Applies a function to each job, in order, and shows progress under a title.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]


def task_boxes(shape: tuple[int, int], step: int = 1) -> list[Box]:
    """Split the level that keeps every `step`th pixel into rows of a few blocks, in raster order."""
    (height, width), down, across = shape, BLOCK * step, BLOCK * step * BLOCKS_PER_TASK
    corners = product(range(0, height, down), range(0, width, across))
    return [(slice(y, min(y + down, height), step), slice(x, min(x + across, width), step)) for y, x in corners]


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Describes a one-band image that is read a window at a time."""

    read: Callable[[np.dtype, slice, slice], np.ndarray]  # Takes slices with a step. It is sent to the workers.
    shape: tuple[int, int]
    dtype: np.dtype
    place: Georeference | None = None
    pixel_size: tuple[float, float] | None = None
    colours: np.ndarray | None = None
    description: str | None = None
    nodata: int | None = None
    smooth: bool = False  # Values that change gradually compress better as differences.

    def steps(self) -> list[int]:
        """List how many pixels each level skips along a side, down to a level that fits one block."""
        return [1 << level for level in range(((max(self.shape) - 1) // BLOCK).bit_length() + 1)]

    def shape_at(self, step: int) -> tuple[int, int]:
        return -(-self.shape[0] // step), -(-self.shape[1] // step)

    def write_tiff(self, path: Path, mapper: Mapper, scratch: Path) -> list[Path]:
        """Write the TIFF, and return the files written.

        Workers leave their blocks in `scratch`, so that none goes through the scheduler.
        """
        import tifffile

        options = tiff_options(self.colours if self.dtype == np.uint8 else None, self.dtype)
        options["predictor"] = self.smooth
        # GIS programs look for overviews in further pages; slide viewers want OME-TIFF, with them below the first.
        ome = is_ome(path) or not self.place
        first = first_page_options(ome, self.place, self.pixel_size, self.description, self.nodata)
        first["subifds"] = (ome and len(self.steps()) - 1) or None
        big = self.shape[0] * self.shape[1] * self.dtype.itemsize > 2 << 30
        blocks = self._encode_blocks(mapper, f"Writing {path.parent.name}", scratch / partial_name())
        with atomic_path(path) as partial, tifffile.TiffWriter(partial, bigtiff=big, ome=ome) as writer:
            for step in self.steps():
                height, width = self.shape_at(step)
                page = first if step == 1 else {"subfiletype": 1}
                level = (next(blocks) for _ in range(-(-height // BLOCK) * -(-width // BLOCK)))
                writer.write(level, shape=(height, width), dtype=self.dtype, tile=(BLOCK, BLOCK), **options | page)
        return [path, *write_sidecar(path, self.place)]

    def _encode_blocks(self, mapper: Mapper, what: str, folder: Path) -> Iterator[bytes]:
        """Yield the compressed blocks of every level, in the file's order."""
        boxes = [box for step in self.steps() for box in task_boxes(self.shape, step)]
        jobs = [(box, folder / str(number)) for number, box in enumerate(boxes)]
        for (_, path), lengths in zip(jobs, mapper(self._encode_box, jobs, what), strict=True):
            with path.open("rb") as file:
                blocks = list(map(file.read, lengths))
            path.unlink()
            yield from blocks

    def _encode_box(self, job: tuple[Box, Path]) -> list[int]:
        """Compress the blocks of a box into a scratch file, and return their lengths."""
        from imagecodecs import delta_encode

        try:
            from isal.isal_zlib import compress
        except ImportError:  # It has no wheel for Windows on Arm.
            from imagecodecs import deflate_encode as compress  # type: ignore[assignment]

        values, encoded = self.read(self.dtype, *job[0]), []
        for left in range(0, values.shape[1], BLOCK):
            block, part = np.zeros((BLOCK, BLOCK), self.dtype), values[:, left : left + BLOCK]
            block[: part.shape[0], : part.shape[1]] = part
            encoded.append(compress(delta_encode(block, axis=-1) if self.smooth else block, 1))
        write_bytes(job[1], b"".join(encoded))
        return list(map(len, encoded))
