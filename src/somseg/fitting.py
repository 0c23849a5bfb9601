"""Fit the weights of a method: python -m somseg.fitting merge|foreground IMAGES TRUTH -o weights.npz"""

import argparse
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from somseg.core.errors import SomsegError
from somseg.core.picture import Picture
from somseg.io.annotations.areas import Grid
from somseg.io.annotations.folder import AnnotationFolder, warn_unused
from somseg.io.annotations.truth import read_label_maps
from somseg.io.reading import read_image
from somseg.methods.foreground.training import build_cases, fit_foreground_weights
from somseg.methods.merge.scaling import ScaledPicture
from somseg.methods.merge.training.examples import Example
from somseg.methods.merge.training.scores import fit_merge_weights
from somseg.metrics.label_maps import dense_labels


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m somseg.fitting", description="Fit weights to labelled photos.")
    parser.add_argument("what", choices=["merge", "foreground"])
    parser.add_argument("images", type=Path, help="a folder of photos")
    parser.add_argument("truth", type=Path, help="a folder of label images or Berkeley .mat files, named alike")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1, help="scales the time that merge trains for")
    arguments = parser.parse_args()
    threadpool_limits(1)  # Sums in BLAS depend on its number of threads.
    try:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        examples = read_examples(arguments.images, arguments.truth)
        if arguments.what == "merge":
            fit_merge_weights(examples, arguments.seed, arguments.effort, print).save(arguments.output)
        else:
            rng = np.random.default_rng(arguments.seed)
            fit_foreground_weights([build_cases(example, rng) for example in examples], rng).save(arguments.output)
    except (SomsegError, OSError) as error:
        sys.exit(str(error))


def read_examples(images: Path, truth: Path) -> list[Example]:
    """Read each photo in a folder with its label maps, at the size at which `merge` looks at it."""
    paths = {path.name: path for path in sorted(images.glob("[!.]*.*"))}
    folder, examples = AnnotationFolder(truth, paths), []
    warn_unused(folder.unused())
    for name, path in paths.items():
        picture = Picture.from_image(image := read_image(path))
        files = folder.labels_for(name)
        maps = (labels for file in files for labels in read_label_maps(file, Grid.from_scene(image)))
        humans = [dense_labels(np.maximum(labels, 0), name)[0].astype(np.uint16) for labels in maps]
        size = ScaledPicture.from_picture(Picture(picture.rgb)).rgb.shape[1::-1]
        examples.append(Example(picture.rgb, humans).resized(size))
    if not examples:
        raise SomsegError(f"There are no images in {images}.")
    return examples


if __name__ == "__main__":
    main()
