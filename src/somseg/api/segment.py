"""The functions that look at one image on its own."""

# A Dask array is array-like too, so its overloads overlap the others. They come first, and win.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from somseg.api.images import as_image, as_scene, is_lazy
from somseg.api.types import ImageLike, LazyArray, MaskLike
from somseg.core.errors import check_whole
from somseg.core.parallel import using_workers
from somseg.core.picture import Picture
from somseg.core.scene import is_huge
from somseg.core.tiles import whole_box
from somseg.features.saliency import saliency_map
from somseg.methods.entry import Method
from somseg.methods.foreground.method import find_salient_object
from somseg.methods.jseg import JsegOptions
from somseg.methods.local_histogram import LocalHistogramOptions
from somseg.methods.merge import MergeOptions
from somseg.methods.registry import DEFAULT_METHOD, MethodName, find_method
from somseg.methods.som_k import ClusteringOptions
from somseg.results.segmentation import Segmentation
from somseg.tiled.arrays import ArrayScene
from somseg.tiled.executor import TileExecutor
from somseg.tiled.labellers import labeller_for
from somseg.tiled.lazy import LazyResult
from somseg.tiled.plan import TilePlan


class _Common(TypedDict, total=False):
    mask: MaskLike | None
    channel_axis: int | None
    keep_frame: bool
    seed: int
    workers: int | None
    tile: int | None


class _Merge(_Common, MergeOptions): ...


class _Jseg(_Common, JsegOptions): ...


class _LocalHistogram(_Common, LocalHistogramOptions): ...


class _Clustering(_Common, ClusteringOptions): ...


_Chi = Literal["som-k", "som-ks", "kmeans"]


@overload
def segment(image: LazyArray, method: Literal["merge"] = ..., **options: Unpack[_Merge]) -> LazyResult: ...
@overload
def segment(image: LazyArray, method: Literal["jseg"], **options: Unpack[_Jseg]) -> LazyResult: ...
@overload
def segment(image: LazyArray, method: Literal["local-histogram"], **options: Unpack[_LocalHistogram]) -> LazyResult: ...
@overload
def segment(image: LazyArray, method: _Chi, **options: Unpack[_Clustering]) -> LazyResult: ...
@overload
def segment(image: ImageLike, method: Literal["merge"] = ..., **options: Unpack[_Merge]) -> Segmentation: ...
@overload
def segment(image: ImageLike, method: Literal["jseg"], **options: Unpack[_Jseg]) -> Segmentation: ...
@overload
def segment(
    image: ImageLike, method: Literal["local-histogram"], **options: Unpack[_LocalHistogram]
) -> Segmentation: ...
@overload
def segment(image: ImageLike, method: _Chi, **options: Unpack[_Clustering]) -> Segmentation: ...
def segment(
    image: ImageLike | LazyArray,
    method: MethodName = DEFAULT_METHOD,
    *,
    mask: MaskLike | None = None,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    seed: int = 0,
    workers: int | None = None,
    tile: int | None = None,
    **options: object,
) -> Segmentation | LazyResult:
    """Divide an image into regions.

    Parameters
    ----------
    image : path, array, PIL image or Image
        An array is (H, W) or (H, W, bands), of any real type. Three bands are RGB.
    method : {"merge", "jseg", "local-histogram", "som-k", "som-ks", "kmeans"}, default "merge"
        "merge" finds regions as people draw them, and "jseg" regions of even colour and texture [3]_.
        "local-histogram" finds classes of local colour histograms [2]_. "som-k" finds colour classes with a
        self-organising map, "som-ks" adds saliency to it, and "kmeans" does without the map [1]_.
    mask : (H, W) array, optional
        True where a pixel counts. The others are 0 in the result and influence nothing.
    channel_axis : int, optional
        The axis of an array that holds its bands, if that is not plainly the last.
    keep_frame : bool, default False
        Count flat bands along the edges, such as padding or a data bar. They are masked by default.
    workers : int, optional
        The number of threads; all cores by default. The result does not depend on it.
    seed : int, default 0
        Seeds the steps that draw random numbers.
    tile : int, optional
        For a Dask or Zarr array, the side of the result's chunks.
    **options
        The method's own, which are listed below.

    Returns
    -------
    Segmentation or LazyResult
        For a Dask or Zarr array, the method is fitted now and the labels are Dask arrays in a `LazyResult`.

    Other Parameters
    ----------------
    n_regions : int, optional
        For "merge": exactly this many regions. By default, it keeps the borders that people would likely draw.
    detail : float, default 1
        For "merge": look this many times closer, up to 16.
    weights : path, optional
        For "merge": a file that ``python -m somseg.fitting`` fitted to your own labelled photos.
    quantisation_threshold : float, optional
        For "jseg": join colours that are nearer than this squared distance in L*u*v*, up to 600.
    scales : int, optional
        For "jseg": use this many of the coarsest scales, up to 4.
    merge_threshold : float, default 0.4
        For "jseg": join regions whose histograms are nearer than this, up to 1.
    n_classes : int, optional
        For "som-k", "som-ks" and "kmeans": up to 81, and chosen by default. For "local-histogram": up to 255, and 4
        by default. An image with fewer colours may get fewer classes.
    min_region_share, min_area : float, optional
        For the same four: absorb regions with a smaller share of the image, or fewer pixels. By default,
        "local-histogram" absorbs none, and the others those under 0.1% and 10,000 pixels.
    criterion : {"entropy", "q", "davies-bouldin", "cdbw"}, default "entropy"
        For "som-k", "som-ks" and "kmeans": the index that chooses the number of classes.
    features : {"rgb", "irgb", "lab", "ilab", "luv", "iluv"}, default "iluv"
        For the same three: the colour space, in which "i" adds intensity.
    restarts : int, default 10
        For the same three: runs of k-means for each number of classes.
    window : int, default 7
        For "local-histogram": the window's side, which is odd, up to 255.
    n_colours : int, default 16
        For "local-histogram": colours in the palette, from 2 to 255.
    distance : {"euclidean", "inner-product", "min-max", "mahalanobis", "simplified-mahalanobis"}, default "euclidean"
        For "local-histogram": how histograms are compared.
    normalise : bool, default True
        For "local-histogram": scale histograms to unit length.
    training : {"batch", "sequential"}, default "batch"
        For "local-histogram": how the maps are trained.

    References
    ----------
    .. [1] D. Chi, "Self-Organizing Map-Based Color Image Segmentation with k-Means Clustering and Saliency Map",
       ISRN Signal Processing, 2011.
    .. [2] Y.-S. Lo and S.-C. Pei, "Color image segmentation using local histogram and self-organization of Kohonen
       feature map", ICIP, 1999.
    .. [3] Y. Deng and B. S. Manjunath, "Unsupervised segmentation of color-texture regions in images and video",
       IEEE TPAMI 23(8), 2001.

    Examples
    --------
    >>> result = somseg.segment(photo, n_regions=5)
    >>> result.n_regions, result.regions.shape == photo.shape[:2]
    (5, True)
    >>> somseg.segment(photo, "som-k", n_classes=2).n_classes
    2
    """
    entry = find_method(method)
    options = entry.check_options(options)
    check_whole("seed", seed, 0)
    with using_workers(workers):
        if is_lazy(image):
            return plan_segmentation(as_scene(image, mask, channel_axis, keep_frame), entry, options, seed, tile)
        image = as_image(image, mask, channel_axis, keep_frame)
        picture = Picture.from_image(image)
        result = entry.run(picture.stretched(), options, seed)
    return Segmentation(image, {"method": method, "seed": seed, **options}, picture, result)


def plan_segmentation(
    scene: Any,
    method: Method,
    options: Mapping[str, Any],
    seed: int,
    tile: int | None,
    executor: TileExecutor | None = None,
) -> LazyResult:
    """Fit a method to a huge `ContentScene`, with checked options. Passes over it run on `executor`, if given."""
    # Sampling touches every chunk of an array that fits in memory, and reading it once is quicker.
    load = isinstance(scene.source, ArrayScene) and not is_huge(scene.shape, scene.source.pixel_bytes)
    seen = scene.window(*whole_box(scene.shape)) if load else scene
    labeller = labeller_for(seen, method, options, seed, (executor or TileExecutor()).map)
    return LazyResult(scene, TilePlan.for_scene(scene, labeller, tile))


def saliency(
    image: ImageLike,
    *,
    mask: MaskLike | None = None,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    workers: int | None = None,
) -> NDArray[np.float32]:
    """Rate how much each pixel stands out from its surroundings, as in section 3.3 of [1]_.

    Parameters
    ----------
    image : path, array, PIL image or Image
        An array is (H, W) or (H, W, bands), of any real type. Three bands are RGB.
    mask : (H, W) array, optional
        True where a pixel counts. The others are 0 in the result and influence nothing.
    channel_axis : int, optional
        The axis of an array that holds its bands, if that is not plainly the last.
    keep_frame : bool, default False
        Count flat bands along the edges, such as padding or a data bar. They are masked by default.
    workers : int, optional
        The number of threads; all cores by default. The result does not depend on it.

    Returns
    -------
    (H, W) float32 array
        The saliency, from 0 to 1.

    References
    ----------
    .. [1] D. Chi, "Self-Organizing Map-Based Color Image Segmentation with k-Means Clustering and Saliency Map",
       ISRN Signal Processing, 2011.

    Examples
    --------
    >>> somseg.saliency(photo).shape == photo.shape[:2]
    True
    """
    with using_workers(workers):
        return saliency_map(Picture.from_image(as_image(image, mask, channel_axis, keep_frame)).stretched())


def foreground(
    image: ImageLike,
    *,
    mask: MaskLike | None = None,
    channel_axis: int | None = None,
    keep_frame: bool = False,
    workers: int | None = None,
) -> NDArray[np.bool_]:
    """Find the object that stands out, from the regions of "merge" and the saliency map of [1]_.

    Parameters
    ----------
    image : path, array, PIL image or Image
        An array is (H, W) or (H, W, bands), of any real type. Three bands are RGB.
    mask : (H, W) array, optional
        True where a pixel counts. The others are 0 in the result and influence nothing.
    channel_axis : int, optional
        The axis of an array that holds its bands, if that is not plainly the last.
    keep_frame : bool, default False
        Count flat bands along the edges, such as padding or a data bar. They are masked by default.
    workers : int, optional
        The number of threads; all cores by default. The result does not depend on it.

    Returns
    -------
    (H, W) bool array
        True on the object. A plain image has none.

    References
    ----------
    .. [1] D. Chi, "Self-Organizing Map-Based Color Image Segmentation with k-Means Clustering and Saliency Map",
       ISRN Signal Processing, 2011.

    Examples
    --------
    >>> cutout = photo * somseg.foreground(photo)[:, :, None]
    >>> cutout.shape == photo.shape
    True
    """
    with using_workers(workers):
        return find_salient_object(Picture.from_image(as_image(image, mask, channel_axis, keep_frame)).stretched())
