"""Every contestant on every image."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from somseg.batch.evaluation.predictors import FolderPredictor, MethodPredictor
from somseg.batch.evaluation.scores import ImageScores, summary
from somseg.batch.evaluation.truth import Truth
from somseg.batch.inputs import find_inputs
from somseg.batch.job import describe_error
from somseg.batch.reading import ReadOptions, annotation_folder
from somseg.core.parallel import worker_count
from somseg.core.progress import Listener
from somseg.io.annotations.folder import warn_unused
from somseg.results.tables import Table

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Only images that every contestant answered are scored, so that the rows compare."""

    scores: dict[str, list[ImageScores]]
    failures: list[str]

    def summary(self) -> Table:
        """One row a contestant."""
        return _table(
            [{"method": name, "images": len(own), **summary(own)} for name, own in self.scores.items() if own]
        )

    def by_image(self) -> Table:
        pairs = ((name, each) for name, own in self.scores.items() for each in own)
        return _table([{"method": name, "image": each.image, **summary([each])} for name, each in pairs])


def evaluate(
    inputs: PathLike | Sequence[PathLike],
    truth: PathLike | None = None,
    methods: Sequence[str] = (),
    labels: Sequence[PathLike] = (),
    *,
    zero_is_label: bool = False,
    reading: ReadOptions | None = None,
    workers: int | None = None,
    listener: Listener | None = None,
) -> Evaluation:
    """Score methods, and folders of other tools' label images, as `somseg evaluate` does.

    A method may carry options, as in "som-k:n_classes=3". With neither methods nor labels, `merge` is scored.
    """
    reading, listener = reading or ReadOptions(), listener or Listener()
    inputs, methods, labels = (_listed(each) for each in (inputs, methods, labels))
    contestants: list[MethodPredictor | FolderPredictor] = [
        MethodPredictor(name, worker_count(workers)) for name in methods or ["merge"] * (not labels)
    ]
    paths = [Path(each) for each in (truth, *labels) if each is not None]
    found = find_inputs(inputs, [reading.mask, *paths])
    folders = {path: annotation_folder(path, found.sources) for path in paths}
    contestants += [FolderPredictor(str(path), folders[path], reading.plane) for path in map(Path, labels)]
    reading.warn_of_unused_masks(found.sources)
    warn_unused(path for folder in folders.values() for path in folder.unused())
    evaluation = Evaluation({each.name: [] for each in contestants}, [message for _, message in found.failures])
    listener.started("Images", len(found.sources))
    for source in found.sources:
        try:
            image = reading.read(source)
            known = None
            if truth is not None:
                files = folders[Path(truth)].labels_for(source.name)
                known = Truth.read(files, source.name, image, reading.plane, zero_is_label)
            entries = [each.entry(image, source.name) for each in contestants]
            scores = [ImageScores.from_prediction(source.name, image, entry, known) for entry in entries]
        except Exception as error:  # One image must not cost the others.
            evaluation.failures.append(describe_error(error, source))
        else:
            for own, each in zip(evaluation.scores.values(), scores, strict=True):
                own.append(each)
        listener.advanced()
    return evaluation


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(dict.fromkeys(given))


def _table(rows: list[dict[str, Any]]) -> Table:
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
