"""The functions that look at one image on its own."""

from dataclasses import asdict
from typing import Any

import numpy as np

from somseg.api.images import as_image, as_scene, is_lazy
from somseg.core.errors import check_whole
from somseg.core.parallel import using_workers
from somseg.core.picture import Picture
from somseg.core.tiles import whole_box
from somseg.features.saliency import saliency_map
from somseg.methods.foreground.method import salient_object
from somseg.methods.registry import METHODS, checked_options
from somseg.results.segmentation import Segmentation
from somseg.tiled.lazy import LazyResult, one_by_one
from somseg.tiled.plan import TilePlan, tile_side

DEFAULT_METHOD = "merge"
_SMALL_BYTES = 200 << 20


def segment(
    image: Any,
    method: str = DEFAULT_METHOD,
    *,
    mask: Any = None,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    seed: int = 0,
    workers: int | None = None,
    tile: int | None = None,
    **options: Any,
) -> Any:
    """Divide an image into regions.

    Parameters
    ----------
    image : path, array, PIL image or `Image`
        An array is (H, W) or (H, W, bands), of any real type; three bands are RGB.
    method : str
        "merge" for regions as people draw them,
        "som-k" or "som-ks" (Chi 2011), "local-histogram" (Lo & Pei 1999), "kmeans" or "jseg".
    mask : (H, W) array, optional
        True where a pixel counts. The others get label 0 and influence nothing.
    channel_axis : int, optional
        The axis of an array that holds its bands, if that is not plainly the last.
    keep_frame : bool
        Count flat bands along the edges, such as padding or a data bar. They are masked by default.
    seed : int
    workers : int, optional
        Threads; all cores by default. The result does not depend on it.
    tile : int, optional
        For a Dask or Zarr array, the side of the result's chunks.
    **options
        The method's own, listed in docs/methods.md.

    Returns
    -------
    A `Segmentation`. For a Dask or Zarr array, the method is fitted now and a `LazyResult` is returned.
    """
    checked = checked_options(method, options)
    check_whole("seed", seed, 0)
    with using_workers(workers):
        if is_lazy(image):
            scene: Any = as_scene(image, mask, channel_axis, keep_frame)
            # Sampling touches every chunk of an array that fits in memory, and reading it once is quicker.
            small = scene.shape[0] * scene.shape[1] * max(scene.source.pixel_bytes, 3) <= _SMALL_BYTES
            seen = scene.window(*whole_box(scene.shape)) if small else scene
            plan = TilePlan.of_method(seen, tile_side(tile, scene), method, checked, seed, one_by_one)
            return LazyResult(scene, plan)
        source = as_image(image, mask, channel_axis, keep_frame)
        picture = Picture.from_image(source)
        labels = METHODS[method].run(picture.stretched(), checked, seed)
    return Segmentation(source, {"method": method, "seed": seed, **asdict(checked)}, picture, labels)


def saliency(
    image: Any,
    *,
    mask: Any = None,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    workers: int | None = None,
) -> np.ndarray:
    """Chi's saliency map (2011, section 3.3), as (H, W) float32 in 0..1."""
    with using_workers(workers):
        return saliency_map(Picture.from_image(as_image(image, mask, channel_axis, keep_frame)).stretched())


def foreground(
    image: Any,
    *,
    mask: Any = None,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    workers: int | None = None,
) -> np.ndarray:
    """The object that stands out, as (H, W) bool."""
    with using_workers(workers):
        return salient_object(Picture.from_image(as_image(image, mask, channel_axis, keep_frame)).stretched())
