"""Score every method, or other tool, on every image."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from somseg.batch.evaluation.predictors import FolderPredictor, MethodPredictor
from somseg.batch.evaluation.scores import ImageScores, summarise
from somseg.batch.evaluation.truth import Truth
from somseg.batch.inputs import PathLike, as_tuple, find_inputs
from somseg.batch.job import describe_error
from somseg.batch.reading import ReadOptions, annotation_folder
from somseg.core.parallel import worker_count
from somseg.core.progress import Listener
from somseg.io.annotations.folder import warn_unused
from somseg.results.tables import Table


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Holds the scores that `evaluate` found. Only images that every method answered count, so that rows compare.

    Attributes
    ----------
    scores : dict
        For each method or folder of labels, the scores of each image, from which the two tables are made.
    failures : list of str
        A message for each input that could not be scored.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.fromarray(photo).save("photo.png")
    >>> evaluation = somseg.evaluate("photo.png", methods="kmeans:n_classes=3")
    >>> list(evaluation.scores), evaluation.failures
    (['kmeans:n_classes=3'], [])
    """

    scores: dict[str, list[ImageScores]]
    failures: list[str]

    def summary(self) -> Table:
        """Tabulate the scores over all images, as summary.csv does.

        Returns
        -------
        dict of arrays
            Columns for `pandas.DataFrame`, with a row for each method: "method", "images", "regions", "seconds",
            "entropy" and "q" and, with truth, "covering", "pri", "vi", "boundary_f", "class_iou" and others.

        Examples
        --------
        >>> from PIL import Image
        >>> Image.fromarray(photo).save("photo.png")
        >>> evaluation = somseg.evaluate("photo.png", methods="kmeans:n_classes=3")
        >>> evaluation.summary()["images"].tolist()
        [1]
        """
        scored = ((name, images) for name, images in self.scores.items() if images)
        return _table([{"method": name, "images": len(images), **summarise(images)} for name, images in scored])

    def by_image(self) -> Table:
        """Tabulate the scores of single images, as scores.csv does.

        Returns
        -------
        dict of arrays
            The columns of `summary`, with "image" for "images", and a row for each method and image.

        Examples
        --------
        >>> from PIL import Image
        >>> Image.fromarray(photo).save("photo.png")
        >>> evaluation = somseg.evaluate("photo.png", methods="kmeans:n_classes=3")
        >>> evaluation.by_image()["image"].tolist()
        ['photo.png']
        """
        pairs = ((name, scores) for name, images in self.scores.items() for scores in images)
        return _table([{"method": name, "image": scores.image, **summarise([scores])} for name, scores in pairs])


def evaluate(
    inputs: PathLike | Sequence[PathLike],
    truth: PathLike | None = None,
    methods: str | Sequence[str] = (),
    labels: PathLike | Sequence[PathLike] = (),
    *,
    zero_is_label: bool = False,
    bands: Sequence[int | str] | None = None,
    plane: int | None = None,
    mask: PathLike | None = None,
    workers: int | None = None,
    listener: Listener | None = None,
) -> Evaluation:
    """Score methods, and other tools' label images, on a set of images, as ``somseg evaluate`` does.

    Parameters
    ----------
    inputs : path or sequence of paths
        Image files, and folders to search at any depth.
    truth : path, optional
        A folder of label images, polygons or Berkeley .mat files, named like the images. Without it, only the
        entropy and Q indices are found.
    methods : str or sequence of str, optional
        Methods, which may carry options, as in "som-k:n_classes=3". With neither these nor labels, it is "merge".
    labels : path or sequence of paths, optional
        Folders of other tools' label images, named like the images.
    zero_is_label : bool, default False
        Score the truth's 0 as a label. By default it is unlabelled and left out, except in a two-value mask.
    bands : sequence of int or str, optional
        The bands to use, in order, as numbers from 1 or as names; all by default.
    plane : int, optional
        Which image of a stack, from 1. A stack is refused without it.
    mask : path, optional
        One mask for all the images, or a folder of masks named like them. Only the pixels that it marks count.
    workers : int, optional
        The number of threads; all cores by default.
    listener : Listener, optional
        Its ``started(what, total)`` and ``advanced()`` hear of progress, and may raise to cancel.

    Returns
    -------
    Evaluation
        The scores. An image that fails is listed there, and raises nothing.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> Image.fromarray(photo).save("photo.png")
    >>> Path("truth").mkdir()
    >>> Image.fromarray(photo[:, :, 2] > 128).save("truth/photo.png")
    >>> summary = somseg.evaluate("photo.png", "truth", "kmeans:n_classes=2", labels="truth").summary()
    >>> summary["method"].tolist(), float(summary["covering"][1])
    (['kmeans:n_classes=2', 'truth'], 1.0)
    """
    reading, listener = ReadOptions(bands, plane, None, mask), listener or Listener()
    inputs, methods, labels = as_tuple(inputs), as_tuple(methods), as_tuple(labels)
    predictors: list[MethodPredictor | FolderPredictor]
    predictors = [MethodPredictor(name, worker_count(workers)) for name in methods or ["merge"] * (not labels)]
    paths = [Path(path) for path in (truth, *labels) if path is not None]
    listing = find_inputs(inputs, [reading.mask, *paths])
    folders = {path: annotation_folder(path, listing.sources) for path in paths}
    predictors += [FolderPredictor(str(path), folders[path], plane) for path in map(Path, labels)]
    reading.warn_of_unused_masks(listing.sources)
    warn_unused(path for folder in folders.values() for path in folder.unused())
    failures = [message for _, message in listing.failures]
    evaluation = Evaluation({predictor.name: [] for predictor in predictors}, failures)
    listener.started("Images", len(listing.sources))
    for source in listing.sources:
        try:
            image = reading.read(source)
            known = None
            if truth is not None:
                files = folders[Path(truth)].labels_for(source.name)
                known = Truth.read(files, source.name, image, plane, zero_is_label)
            predictions = [predictor.predict(image, source.name) for predictor in predictors]
            scores = [ImageScores.from_prediction(source.name, image, prediction, known) for prediction in predictions]
        except Exception as error:  # One image must not cost the others.
            failures.append(describe_error(error, source))
        else:
            for scores_so_far, image_scores in zip(evaluation.scores.values(), scores, strict=True):
                scores_so_far.append(image_scores)
        listener.advanced()
    return evaluation


def _table(rows: list[dict[str, Any]]) -> Table:
    """Turn rows into columns, with NaN where a row lacks one."""
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
