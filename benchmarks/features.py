"""Every feature through every interface, on small and large inputs, each beside a peer or a floor."""

import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import tifffile
import zarr
from skimage.measure import regionprops_table
from skimage.metrics import variation_of_information
from skimage.segmentation import mark_boundaries

import somseg
from benchmarks.common import large_photo, photos, race, show
from benchmarks.interfaces import interfaces, start_up
from benchmarks.merge import opencv_graph
from benchmarks.papers import opencv_kmeans
from somseg import metrics
from somseg.io.exports import EXPORTS
from somseg.methods.registry import METHODS
from somseg.som.nearest import DISTANCES


def run(data):
    images = photos(data / "foreground/ecssd/images")  # Nothing but the foreground weights has seen these.
    images = [cv2.resize(image, (400, 300)) for image in images if image.shape[2] == 3]
    with tempfile.TemporaryDirectory() as name:
        in_python(inputs(images), Path(name))
        readers(large_photo(images, 6), Path(name))
        interfaces(images, Path(name))
        start_up(images[0], Path(name))


def inputs(images):
    one = large_photo(images, 1)
    bands = one @ np.random.default_rng(0).uniform(0, 5, (3, 8))
    return {
        "64 x 64": somseg.Image(cv2.resize(one, (64, 64), interpolation=cv2.INTER_AREA)),
        "1 MP": somseg.Image(one),
        "2.4 MP": somseg.Image(large_photo(images, 2.4)),
        "24 MP": somseg.Image(large_photo(images, 24)),
        "grey": somseg.Image.from_array(one[:, :, 1]),
        "16-bit": somseg.Image(one * np.uint16(13)),
        "8 bands": somseg.Image(bands.astype(np.uint16)),
        "masked": somseg.Image(one).masked(np.hypot(*(np.indices(one.shape[:2]) - 450)) < 480),
        "noise": somseg.Image(np.random.default_rng(0).integers(0, 256, one.shape, np.uint8)),
    }


def features_of(image, scratch, noise):
    """Name to function. Those in brackets are the peer or floor of the rows above them."""
    tree, rgb = somseg.segment(image, workers=1), somseg.segment(image, workers=1).picture()
    many = somseg.segment(image, "local-histogram", window=1, n_classes=12) if noise else somseg.segment(image, "som-k")
    marks = np.zeros(image.shape, np.int32)
    marks[:: len(marks) // 8] = many.classes[:: len(marks) // 8].clip(0, 3)
    lesson, unaided = somseg.Lesson([image], workers=1), somseg.fit(image, 4)
    taught, rng = lesson.teach([marks]), np.random.default_rng(0)

    def segment(method, **options):
        return lambda: somseg.segment(image, method, workers=1, **options).regions

    def teach_again():
        y, x = rng.integers(np.array(image.shape) - 40)
        marks[y : y + 4, x : x + 200] = 1
        return lesson.teach([marks])

    def afresh():
        return replace(many)  # A copy, without the cached measures.

    return {
        "merge": segment("merge"),
        "jseg": segment("jseg"),
        "foreground": lambda: somseg.foreground(image, workers=1),
        "(OpenCV graph segmentation)": lambda: opencv_graph(rgb),
        **{method: segment(method) for method in METHODS if method not in ("merge", "jseg")},
        **{f"local-histogram, {name}": segment("local-histogram", distance=name) for name in DISTANCES[1:]},
        "fit, unaided": lambda: somseg.fit(image, workers=1),
        "classify, unaided": lambda: unaided.classify(image, workers=1).classes,
        "classify, taught": lambda: taught.classify(image, workers=1).classes,
        "teach again after a stroke": teach_again,
        "(Luv and cv2.kmeans)": lambda: opencv_kmeans(rgb),
        "cut": lambda: tree.cut(tree.region_range[1] // 2 + 1).regions,
        "(copying a label image)": tree.regions.copy,
        "boundary strength": tree.boundary_strength,
        "saliency": lambda: somseg.saliency(image, workers=1),
        "entropy index": lambda: metrics.entropy_index(image, many.classes),
        "Q index": lambda: metrics.q_index(image, many.classes),
        "(one conversion to Lab)": lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab),
        "region scores": lambda: metrics.region_scores([many.regions], [[tree.regions]]),
        "boundary scores": lambda: metrics.boundary_scores([many.classes], [[tree.regions]]),
        "(scikit-image's VI alone)": lambda: variation_of_information(many.regions, tree.regions),
        "tables": lambda: afresh().class_table(),
        "(scikit-image's regionprops)": lambda: regionprops_table(
            many.regions.clip(0, 20_000), rgb, ("area", "centroid", "bbox", "intensity_mean")
        ),
        "overlay": many.overlay,
        "(scikit-image's mark_boundaries)": lambda: mark_boundaries(rgb, many.regions),
        "label image": lambda: somseg.write_labels(scratch / "a.tif", many.regions),
        **{f"export {kind}": lambda kind=kind: somseg.export(many, scratch / kind, kind) for kind in EXPORTS},
        "(OpenCV writing the labels as PNG)": lambda: cv2.imwrite(
            str(scratch / "b.png"), many.regions.astype(np.uint16)
        ),
    }


def in_python(images, scratch):
    times, peaks = {}, {}
    for kind, image in images.items():
        for name, function in features_of(image, scratch, kind == "noise").items():
            slow_peer = (
                name.startswith("(") and "Lab" not in name and "copying" not in name and kind in ("2.4 MP", "24 MP")
            )
            seconds = np.nan if slow_peer else race({0: lambda _, f=function: f()}, [0], 2)[0]
            times.setdefault(name, {})[kind] = seconds
            if kind == "2.4 MP" and not slow_peer:
                tracemalloc.start()
                function()
                peaks[name] = round(tracemalloc.get_traced_memory()[1] / 2.4e6)
                tracemalloc.stop()
    shown = [kind for kind in images if kind != "2.4 MP"]
    rows = [
        [
            name,
            *(f"{1e3 * by_kind[kind]:.{int(by_kind[kind] < 0.01)}f}" for kind in shown),
            f"{by_kind['24 MP'] / by_kind['2.4 MP'] / 10:.2f}",
            peaks.get(name, ""),
        ]
        for name, by_kind in times.items()
    ]
    rows = [["" if cell == "nan" else cell for cell in row] for row in rows]
    show("Milliseconds on one core", ["", *shown, "per pixel, 24 to 2.4 MP", "bytes a pixel"], rows)


def readers(photo, scratch):
    def pillow(path):
        return np.asarray(PIL.Image.open(path))

    def codec(path):
        return imagecodecs.imread(path)

    rows = []
    floors = dict.fromkeys(["jpg", "png", "webp", "bmp", "gif", "ppm", "avif"], pillow)
    for suffix, floor in (floors | {"tif": tifffile.imread, "jp2": codec, "npy": np.load}).items():
        path = scratch / f"photo.{suffix}"
        np.save(path, photo) if suffix == "npy" else PIL.Image.fromarray(photo).save(path, speed=10)
        seconds = race({"ours": somseg.read_image, "floor": floor}, [path], rounds=2)
        rows.append([suffix, f"{1e3 * seconds['ours']:.0f}", f"{1e3 * seconds['floor']:.0f}"])
    (stored := zarr.create_array(scratch / "photo.zarr", shape=photo.shape, dtype=photo.dtype))[:] = photo
    seconds = race({"ours": somseg.read_image, "floor": lambda _: stored[:]}, [scratch / "photo.zarr"], rounds=2)
    rows.append(["zarr", *(f"{1e3 * each:.0f}" for each in seconds.values())])
    show("Reading 6 megapixels, ms", ["", "read_image", "the bare decoder"], rows)
