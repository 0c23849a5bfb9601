"""Write labels as an OME-Zarr `labels` group that fits their image."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from somseg.core.atomic import atomic_path
from somseg.core.tiles import Box
from somseg.io.readers.ome_zarr import ZarrImage
from somseg.io.writers.pyramids import BLOCK, Mapper, Pyramid, task_boxes

_SHARED_KEYS = {"version", "axes", "coordinateTransformations"}


def write_zarr_labels(path: Path, labels: Pyramid, name: str, source: Path, plane: int | None, mapper: Mapper) -> None:
    """Write a store whose group `labels` holds the label image `name`, for one plane of the store `source`.

    It has the image's versions, axes, levels and transformations, with one channel. Other planes hold 0.
    """
    import zarr

    image = ZarrImage.open(source)
    position, finest = image.position(plane), image.levels[0]
    if image.multiscale:
        axes, multiscale, version = image.axes, image.multiscale, image.version
        shapes, zarr_format = [level.shape for level in image.levels], finest.metadata.zarr_format
    else:
        axes, multiscale, version = ["y", "x"], _plain_multiscale(labels), None
        shapes, zarr_format = [labels.shape_at(step) for step in labels.steps()], 2
    datasets = [dataset | {"path": str(level)} for level, dataset in enumerate(multiscale["datasets"])]
    kept = {key: value for key, value in multiscale.items() if key in _SHARED_KEYS}
    metadata = {"multiscales": [kept | {"name": name, "datasets": datasets}], "image-label": _image_label(labels, kept)}

    def versioned(attributes: dict[str, Any]) -> dict[str, Any]:
        return {"ome": {"version": version, **attributes}} if version else attributes

    options: dict[str, Any] = {"dtype": labels.dtype, "chunks": [BLOCK if axis in ("y", "x") else 1 for axis in axes]}
    if zarr_format == 2:
        options["chunk_key_encoding"] = {"name": "v2", "separator": "/"}
    else:
        options["dimension_names"] = [axis["name"] for axis in kept["axes"]] if version else None
    with atomic_path(path) as partial_path:
        root = zarr.open_group(partial_path, mode="w", zarr_format=zarr_format)
        group = root.create_group("labels", attributes=versioned({"labels": [name]}))
        group = group.create_group(name, attributes=versioned(metadata) | {"somseg": labels.description})
        for shape, dataset in zip(shapes, datasets, strict=True):
            sizes = dict(zip(axes, shape, strict=True))
            label_shape = tuple(1 if axis == "c" else size for axis, size in sizes.items())
            array = group.create_array(dataset["path"], shape=label_shape, **options)
            factors = dict(zip(axes, _factors(shapes[0], datasets[0], shape, dataset), strict=True))
            at = {axis: min(int(index / factors[axis]), sizes[axis] - 1) for axis, index in position.items()}
            write_box = partial(_write_box, labels, array, axes, at | {"c": 0}, (factors["y"], factors["x"]))
            mapper(write_box, task_boxes((sizes["y"], sizes["x"])), "Writing labels")


def _plain_multiscale(labels: Pyramid) -> dict[str, Any]:
    """Make OME-Zarr 0.4 metadata for the labels of an array that has none."""
    width, height = labels.pixel_size or (1, 1)
    axes = [{"name": axis, "type": "space"} | ({"unit": "micrometer"} if labels.pixel_size else {}) for axis in "yx"]
    scales = ({"type": "scale", "scale": [height * step, width * step]} for step in labels.steps())
    return {"version": "0.4", "axes": axes, "datasets": [{"coordinateTransformations": [scale]} for scale in scales]}


def _image_label(labels: Pyramid, multiscale: dict[str, Any]) -> dict[str, Any]:
    shown = [] if labels.colours is None else labels.colours.tolist()
    colours = [{"label-value": number, "rgba": [*rgb, 255]} for number, rgb in enumerate(shown) if number]
    fields = {"version": multiscale.get("version"), "colors": colours, "source": {"image": "../../"}}
    return {key: value for key, value in fields.items() if value}


def _factors(full: tuple[int, ...], finest: dict[str, Any], shape: tuple[int, ...], level: dict[str, Any]) -> Any:
    """Return how much coarser a level is along each axis: as its scales say, where its shape bears them out."""
    transforms = (dataset.get("coordinateTransformations", [{}])[0] for dataset in (finest, level))
    fine, coarse = (np.array(transform.get("scale", 1), float) for transform in transforms)
    with np.errstate(all="ignore"):
        return np.where(np.abs(full * fine / coarse - shape) < 1, coarse / fine, np.divide(full, shape))


def _write_box(
    labels: Pyramid, array: Any, axes: list[str], plane: dict[str, int], factors: tuple[float, float], box: Box
) -> None:
    """Fill a box of one level with the nearest labels. Factors need be neither whole nor equal."""
    step = max(round(min(factors)), 1)
    y, x = (
        np.rint(np.arange(part.start, part.stop) * factor / step).astype(int).clip(max=(side - 1) // step)
        for part, factor, side in zip(box, factors, labels.shape, strict=True)
    )
    values = labels.read(labels.dtype, *(slice(int(at[0]) * step, int(at[-1]) * step + 1, step) for at in (y, x)))
    if values.shape != (len(y), len(x)):
        values = values[y - y[0]][:, x - x[0]]
    where = plane | {"y": box[0], "x": box[1]}
    array[tuple(where[axis] for axis in axes)] = values if axes.index("y") < axes.index("x") else values.T
