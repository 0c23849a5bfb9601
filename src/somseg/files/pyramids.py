"""Label images too large for memory, written block by block: tiled TIFF with overviews, or OME-Zarr."""

import io
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.atomic import partial_name, replacing, write_bytes
from somseg.core.image import Place
from somseg.core.tiles import Box
from somseg.files.label_writing import geotiff_bytes, tiff_options

BLOCK = 512
_BLOCKS_A_TASK = 64
_GEO_TAGS = 33550, 33922, 34264, 34735, 34736, 34737, 42113

Mapper = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]


@dataclass(frozen=True, eq=False)
class Pyramid:
    read: Callable[[np.dtype, slice, slice], np.ndarray]  # Takes slices with a step. It is sent to the workers.
    shape: tuple[int, int]
    dtype: np.dtype
    place: Place | None = None
    pixel_size: tuple[float, float] | None = None
    colours: np.ndarray | None = None
    description: str | None = None
    nodata: int | None = None
    smooth: bool = False  # Values that change gradually compress better as differences.

    def steps(self) -> list[int]:
        """Each level keeps every so many pixels, down to one that fits a block."""
        return [1 << level for level in range(((max(self.shape) - 1) // BLOCK).bit_length() + 1)]

    def shape_at(self, step: int) -> tuple[int, int]:
        return -(-self.shape[0] // step), -(-self.shape[1] // step)

    def boxes(self, step: int) -> list[Box]:
        """Rows of a few blocks, in raster order."""
        (height, width), down, across = self.shape, BLOCK * step, BLOCK * step * _BLOCKS_A_TASK
        return [
            (slice(top, min(top + down, height), step), slice(left, min(left + across, width), step))
            for top in range(0, height, down)
            for left in range(0, width, across)
        ]

    def write_tiff(self, path: Path, mapper: Mapper, scratch: Path) -> None:
        """Workers leave their compressed blocks in `scratch`, so that none goes through the scheduler."""
        import tifffile

        options = tiff_options(self.colours if self.dtype == np.uint8 else None, None, None) | {
            "predictor": self.smooth
        }
        # GIS programs look for overviews in further pages; slide viewers want OME-TIFF, with them below the first.
        first = (
            {"description": self.description, "extratags": self._geo_tags(self.place)}
            if self.place
            else self._ome_options()
        )
        big = self.shape[0] * self.shape[1] * self.dtype.itemsize > 2 << 30
        blocks = self._encoded(mapper, f"Writing {path.parent.name}", scratch / partial_name())
        with (
            replacing(path) as partial_path,
            tifffile.TiffWriter(partial_path, bigtiff=big, ome=not self.place) as writer,
        ):
            for step in self.steps():
                height, width = self.shape_at(step)
                own = first if step == 1 else {"subfiletype": 1}
                level = (next(blocks) for _ in range(-(-height // BLOCK) * -(-width // BLOCK)))
                writer.write(level, shape=(height, width), dtype=self.dtype, tile=(BLOCK, BLOCK), **options | own)

    def write_zarr(self, path: Path, mapper: Mapper, name: str) -> None:
        """An OME-Zarr 0.4 group `labels`, holding the label image `name`."""
        import zarr

        with replacing(path) as partial_path:
            group = zarr.open_group(partial_path, mode="w", zarr_format=2).create_group(
                "labels", attributes={"labels": [name]}
            )
            image = group.create_group(name, attributes=self._zarr_attributes(name))
            for level, step in enumerate(self.steps()):
                keys: Any = {"name": "v2", "separator": "/"}
                array = image.create_array(
                    str(level),
                    shape=self.shape_at(step),
                    dtype=self.dtype,
                    chunks=(BLOCK, BLOCK),
                    chunk_key_encoding=keys,
                )
                mapper(partial(self._store, array), self.boxes(step), "Writing labels")

    def _store(self, array: Any, box: Box) -> None:
        values, (top, left) = self.read(self.dtype, *box), (part.start // part.step for part in box)
        array[top : top + values.shape[0], left : left + values.shape[1]] = values

    def _encoded(self, mapper: Mapper, what: str, folder: Path) -> Iterator[bytes]:
        boxes = [box for step in self.steps() for box in self.boxes(step)]
        jobs = [(box, folder / str(number)) for number, box in enumerate(boxes)]
        for (_, path), lengths in zip(jobs, mapper(self._encode, jobs, what), strict=True):
            with path.open("rb") as file:
                blocks = list(map(file.read, lengths))
            path.unlink()
            yield from blocks

    def _encode(self, job: tuple[Box, Path]) -> list[int]:
        from imagecodecs import delta_encode
        from isal.isal_zlib import compress

        values, encoded = self.read(self.dtype, *job[0]), []
        for left in range(0, values.shape[1], BLOCK):
            block, part = np.zeros((BLOCK, BLOCK), self.dtype), values[:, left : left + BLOCK]
            block[: part.shape[0], : part.shape[1]] = part
            encoded.append(compress(delta_encode(block, axis=-1) if self.smooth else block, 1))
        write_bytes(job[1], b"".join(encoded))
        return list(map(len, encoded))

    def _ome_options(self) -> dict[str, Any]:
        about: dict[str, Any] = {"axes": "YX", "Description": self.description or "", "UUID": str(uuid.UUID(int=0))}
        if self.pixel_size:
            about |= {"PhysicalSizeX": self.pixel_size[0], "PhysicalSizeY": self.pixel_size[1]}
        return {"metadata": about, "subifds": len(self.steps()) - 1 or None}

    def _geo_tags(self, place: Place) -> list[Any]:
        """GDAL knows how to spell a coordinate system, so take its tags from a one-pixel file."""
        import tifffile

        with tifffile.TiffFile(
            io.BytesIO(geotiff_bytes(np.zeros((1, 1), np.uint8), place, nodata=self.nodata))
        ) as file:
            return [tag.astuple() for tag in file.pages.first.tags if tag.code in _GEO_TAGS]

    def _zarr_attributes(self, name: str) -> dict[str, Any]:
        width, height = self.pixel_size or (1, 1)
        axes = [{"name": axis, "type": "space"} | ({"unit": "micrometer"} if self.pixel_size else {}) for axis in "yx"]
        datasets = [
            {
                "path": str(level),
                "coordinateTransformations": [{"type": "scale", "scale": [height * step, width * step]}],
            }
            for level, step in enumerate(self.steps())
        ]
        shown = [] if self.colours is None else self.colours.tolist()
        colours = [{"label-value": number, "rgba": [*rgb, 255]} for number, rgb in enumerate(shown) if number]
        return {
            "multiscales": [{"version": "0.4", "name": name, "axes": axes, "datasets": datasets}],
            "image-label": {"version": "0.4"} | ({"colors": colours} if colours else {}),
            "somseg": self.description,
        }
