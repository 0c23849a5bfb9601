"""The model file: one .npz of plain arrays, with its description as JSON text. Nothing in it is pickled."""

import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from somseg.classes.calibration import Calibration
from somseg.classes.classifier import Classifier
from somseg.classes.levels import SIGMAS, CellLayout
from somseg.classes.maps import LATTICE, TEXTURE_PLANES, Codebook, Codebooks
from somseg.classes.scorer import MAX_CLASSES, Scorer
from somseg.classes.scribbles import MAX_CLASS_NUMBER
from somseg.core.atomic import atomic_path
from somseg.core.errors import SomsegError
from somseg.core.parallel import NPY_LOCK
from somseg.core.scale import ValueScale
from somseg.core.version import __version__
from somseg.som.palette import Palette

FORMAT = 1
MAX_BYTES = 1 << 26  # Unpacked. The largest real model is a few megabytes.
ByClass = Mapping[int, Any]
ModelParts = tuple[Classifier, ByClass, ByClass, Mapping[str, Any], ByClass | None]


def write_model(path: Path, **parts: Any) -> None:
    """Write the parts of a model, as `model_arrays` takes them. A user's own arrays are never replaced."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as existing:
            if "of_levels.npy" not in existing.namelist():
                raise SomsegError(f"{path} exists and is not a somseg model. Choose another name.")
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **model_arrays(**parts))


def model_arrays(
    classifier: Classifier, names: ByClass, colours: ByClass, settings: Mapping[str, Any], accuracy: ByClass | None
) -> dict[str, Any]:
    """Turn the parts of a model into the named arrays of its file."""
    calibration, maps, scorer = classifier.calibration, classifier.codebooks, classifier.scorer
    classes = [
        {"number": number, "name": name, "colour": colours[number], "accuracy": (accuracy or {}).get(number)}
        for number, name in names.items()
    ]
    about = {"somseg": __version__, "settings": dict(settings), "classes": classes, "textured": scorer.textured}
    about |= {
        name: getattr(calibration, name) for name in ("storage", "brightness", "pixel_size", "band_names", "levels")
    }
    about["has_accuracy"] = accuracy is not None
    arrays = {
        "format": FORMAT,
        "about": json.dumps(about),
        "low": calibration.scale.low,
        "high": calibration.scale.high,
    }
    for name, codebook in ("colour", maps.colour), ("texture", maps.texture):
        arrays |= {
            f"{name}_prototypes": codebook.palette.prototypes,
            f"{name}_errors": [codebook.usual_error, codebook.rare_error],
        }
    return arrays | {name: getattr(scorer, name) for name in ("numbers", "bias", "of_pixel", "of_levels")}


def read_model(path: Path) -> ModelParts:
    """Read a model's parts, in the order in which `model_arrays` takes them. A damaged file is refused."""
    try:
        with NPY_LOCK, path.open("rb") as opened, np.load(opened, allow_pickle=False) as file:
            if sum(entry.file_size for entry in file.zip.infolist()) > MAX_BYTES:
                raise ValueError("it is far too large")
            version = int(file["format"])
            if version <= FORMAT:
                return _parse(dict(file))
    except Exception as error:  # NumPy, zipfile and zlib raise all kinds on a damaged file.
        if isinstance(error, OSError) and error.strerror:
            raise SomsegError(f"Cannot read the model {path}: {error.strerror}.") from error
        raise SomsegError(f"{path} is damaged, or is not a somseg model. Fit the model again.") from error
    raise SomsegError(
        f"{path} has model format {version}, from a newer somseg. This one reads format {FORMAT}: upgrade."
    )


def _parse(arrays: Mapping[str, np.ndarray]) -> ModelParts:
    def array(name: str, *shape: int) -> np.ndarray:
        _check(arrays[name].shape == shape and np.isfinite(arrays[name]).all())  # Kernels do not check bounds.
        return arrays[name]

    def codebook(name: str, planes: int) -> Codebook:
        errors = array(f"{name}_errors", 2)
        _check(errors.min() > 0)
        return Codebook(Palette(LATTICE, array(f"{name}_prototypes", LATTICE.size, planes)), *errors.tolist())

    about = json.loads(str(arrays["about"]))
    bands, columns, levels = len(arrays["low"]), len(arrays["numbers"]), len(arrays["of_levels"])
    layout = CellLayout(3 if bands == 1 else bands, bool(about["textured"]))
    scale = ValueScale(array("low", bands), array("high", bands))
    known = [about[name] and tuple(about[name]) for name in ("pixel_size", "band_names")]
    numbers = array("numbers", columns).astype(np.int32)
    weights = array("of_pixel", layout.colour_planes, columns), array("of_levels", levels, layout.size, columns)
    maps = Codebooks(codebook("colour", layout.colour_planes), codebook("texture", TEXTURE_PLANES))
    floor, greatest_floor, top = map(float, about.get("levels") or _levels_of(maps.colour.palette.prototypes, scale))
    classifier = Classifier(
        Calibration(scale, about["storage"], about["brightness"], known[0], known[1], (floor, greatest_floor, top)),
        maps,
        Scorer(numbers, array("bias", columns), *weights, layout.textured),
    )
    names, colours, accuracy = (
        {c["number"]: c[key] for c in about["classes"]} for key in ("name", "colour", "accuracy")
    )
    _check(1 <= levels <= len(SIGMAS) and 1 <= columns <= MAX_CLASSES and (scale.high > scale.low).all())
    _check(set(names) == set(numbers.tolist()) and 0 < min(names) <= max(names) <= MAX_CLASS_NUMBER)
    _check(all(isinstance(names[n], str) and re.fullmatch("#[0-9a-f]{6}", colours[n]) for n in names))
    return classifier, names, colours, dict(about["settings"]), accuracy if about["has_accuracy"] else None


def _levels_of(prototypes: np.ndarray, scale: ValueScale) -> tuple[float, float, float]:
    """Estimate the value levels. Files from 0.2.0 lack them, but their colour map (lightness to 100) shows them."""
    lights = prototypes[:, 0] if len(scale.low) in (1, 3) else prototypes.mean(axis=1)
    values = np.abs(scale.low.mean() + lights / 100 * (scale.high - scale.low).mean())
    return values.min() / 2, np.median(values), np.median(values)


def _check(holds: Any) -> None:
    if not holds:
        raise ValueError("its parts do not agree")
