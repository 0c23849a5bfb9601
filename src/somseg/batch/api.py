"""Do from Python what the commands do to files and folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from somseg.api.model import Model
from somseg.batch.classify import ClassifyTask
from somseg.batch.folder import OutputFolder
from somseg.batch.inputs import PathLike, as_tuple, find_inputs
from somseg.batch.reading import ReadOptions
from somseg.batch.run import ExecutionOptions, Outcome, run_task
from somseg.batch.tasks import SegmentTask, Task
from somseg.core.progress import Listener
from somseg.io.exports import ExportName
from somseg.methods.registry import DEFAULT_METHOD, MethodName, MethodOptions


def segment_files(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    method: MethodName = DEFAULT_METHOD,
    *,
    exports: ExportName | Sequence[ExportName] = (),
    explain: bool = False,
    seed: int = 0,
    min_real_area: float | None = None,
    bands: Sequence[int | str] | None = None,
    plane: int | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    mask: PathLike | None = None,
    keep_frame: bool = False,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[MethodOptions],
) -> Outcome:
    """Segment image files, and write their labels, pictures, tables and a report, as ``somseg segment`` does.

    Images that an earlier run finished with the same settings are not done again.

    Parameters
    ----------
    inputs : path or sequence of paths
        Image files, and folders to search at any depth.
    output : path
        The folder for the results. It is made if need be.
    method : str, default "merge"
        One of the methods of `segment`.
    exports : sequence of {"geojson", "coco", "svg", "masks"}, optional
        Further formats to write for each image.
    explain : bool, default False
        Also write a picture of the method's steps.
    seed : int, default 0
        Seeds the steps that draw random numbers.
    min_real_area : float, optional
        Absorb smaller regions: in square metres for a map, and otherwise in square micrometres.
    bands : sequence of int or str, optional
        The bands to use, in order, as numbers from 1 or as names; all by default.
    plane : int, optional
        Which image of a stack, from 1. A stack is refused without it.
    pixel_size : float or (width, height), optional
        In micrometres. It overrides the files' metadata.
    mask : path, optional
        One mask for all the images, or a folder of masks named like them. Only the pixels that it marks count.
    keep_frame : bool, default False
        Count flat bands along the edges, such as padding or a data bar. They are masked by default.
    workers : int, optional
        The number of threads; all cores by default.
    tile : int, optional
        Work on every image in tiles of this side. By default, only huge images are tiled.
    scheduler : str, optional
        The address of a Dask scheduler to do the work on.
    **options
        The method's own, as for `segment`.

    Returns
    -------
    Outcome
        What was done. An input that fails is listed there, and raises nothing.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.fromarray(photo).save("photo.png")
    >>> somseg.segment_files("photo.png", "out", n_regions=5).done
    1
    >>> Image.open("out/labels/photo.png").getextrema()
    (1, 5)
    """
    reading = ReadOptions(bands, plane, pixel_size, mask, keep_frame)
    task = SegmentTask(method, options, seed, as_tuple(exports), explain, min_real_area)
    return _run(task, inputs, output, reading, ExecutionOptions(workers, tile, scheduler))


def classify_files(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    model: Model,
    *,
    exports: ExportName | Sequence[ExportName] = (),
    min_area: float = 0,
    min_real_area: float | None = None,
    bands: Sequence[int | str] | None = None,
    plane: int | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    mask: PathLike | None = None,
    keep_frame: bool = False,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
) -> Outcome:
    """Classify image files, and write their classes, pictures, tables and a report, as ``somseg classify`` does.

    Images that an earlier run finished with the same settings are not done again.

    Parameters
    ----------
    inputs : path or sequence of paths
        Image files, and folders to search at any depth.
    output : path
        The folder for the results. It is made if need be.
    model : Model
        From `fit` or `load_model`.
    exports : sequence of {"geojson", "coco", "svg", "masks"}, optional
        Further formats to write for each image.
    min_area : float, default 0
        Absorb regions of fewer pixels.
    min_real_area : float, optional
        Absorb smaller regions: in square metres for a map, and otherwise in square micrometres.
    bands : sequence of int or str, optional
        The bands to use, in order, as numbers from 1 or as names; all by default.
    plane : int, optional
        Which image of a stack, from 1. A stack is refused without it.
    pixel_size : float or (width, height), optional
        In micrometres. It overrides the files' metadata.
    mask : path, optional
        One mask for all the images, or a folder of masks named like them. Only the pixels that it marks count.
    keep_frame : bool, default False
        Count flat bands along the edges, such as padding or a data bar. They are masked by default.
    workers : int, optional
        The number of threads; all cores by default.
    tile : int, optional
        Work on every image in tiles of this side. By default, only huge images are tiled.
    scheduler : str, optional
        The address of a Dask scheduler to do the work on.
    listener : Listener, optional
        Its ``started(what, total)``, ``advanced()`` and ``failed(message)`` hear of progress, and may raise to cancel.
        The same call then carries on from there.

    Returns
    -------
    Outcome
        What was done. An input that fails is listed there, and raises nothing.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.fromarray(photo).save("photo.png")
    >>> outcome = somseg.classify_files("photo.png", "out", somseg.fit(photo, n_classes=3))
    >>> outcome.done, outcome.failures
    (1, [])
    """
    task = ClassifyTask(model, as_tuple(exports), min_area, min_real_area)
    reading = ReadOptions(bands, plane, pixel_size, mask, keep_frame)
    return _run(task, inputs, output, reading, ExecutionOptions(workers, tile, scheduler), listener)


def _run(
    task: Task,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    reading: ReadOptions,
    execution: ExecutionOptions,
    listener: Listener | None = None,
) -> Outcome:
    listing = find_inputs(as_tuple(inputs), [reading.mask])
    with OutputFolder(Path(output)) as folder:
        return run_task(task, listing, folder, reading, execution, listener or Listener())
