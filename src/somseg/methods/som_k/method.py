"""SOM-K and SOM-KS (Chi 2011, section 3.4)."""

import numpy as np

from somseg.core.picture import Picture
from somseg.features.colour import grey_levels
from somseg.methods.small_regions import minimum_area
from somseg.methods.som_k import REGION_SHARE, ClusteringOptions
from somseg.methods.som_k.features import ColourFeatures
from somseg.methods.som_k.selection import choose_k, class_counts
from somseg.regions.labels import joint_counts, look_up
from somseg.results.method_result import MethodResult
from somseg.results.steps import MapStep, Steps
from somseg.som.kmeans import kmeans
from somseg.som.lattice import Lattice
from somseg.som.palette import Palette

LATTICE = Lattice(9, 9, "hexagonal")
RADII = (2, 1)  # The SOM Toolbox's schedule for this map: one rough epoch and one fine.
SAMPLE_SIZE = 8192
# Two classes are nearly always chosen, and restarts for them cost least, so they get more.
RESTART_FACTORS = {2: 4, 3: 2}


def som_ks(picture: Picture, options: ClusteringOptions, seed: int) -> MethodResult:
    """Run SOM-K with saliency as one more feature."""
    return som_k(picture, options, seed, salient=True)


def som_k(picture: Picture, options: ClusteringOptions, seed: int, salient: bool = False) -> MethodResult:
    """Cluster a map's prototypes for each k, and keep the clustering that the criterion likes best."""
    features = ColourFeatures(picture, options["features"], salient)
    sample = features.sample(SAMPLE_SIZE)
    prototypes = Palette.train(sample.planes, LATTICE, RADII).prototypes
    [nodes] = features.nearest(sample.finder(prototypes))
    greys = joint_counts(nodes, grey_levels(picture.rgb), (LATTICE.size + 1, 256))[1:]
    hit = np.flatnonzero(greys.sum(axis=1))  # The nodes that win any pixel.
    points, greys = prototypes[hit], greys[hit].astype(float)

    rng = np.random.default_rng(seed)
    counts = class_counts(options["n_classes"], sample.colours)
    clusterings = {k: kmeans(points, k, options["restarts"] * RESTART_FACTORS.get(k, 1), rng) for k in counts}

    def class_of_node(k: int) -> np.ndarray:
        table = np.zeros(LATTICE.size + 1, np.uint8)
        table[hit + 1] = clusterings[k] + 1
        return table

    def grey_table(k: int) -> np.ndarray:
        return (clusterings[k] == np.arange(k)[:, None]) @ greys

    def class_image(k: int) -> np.ndarray:
        return look_up(class_of_node(k), nodes)

    choice = choose_k(options["criterion"], picture, points, clusterings, grey_table, class_image)
    k, planes = choice.chosen, {} if features.saliency is None else {"Saliency": features.saliency}
    steps = Steps([MapStep("Colour map", LATTICE, prototypes, nodes, class_of_node(k)[1:])], planes, choice)
    rule = features.classifier(sample.finder(points), clusterings[k])
    return MethodResult.from_classes(class_image(k), minimum_area(options, picture.area, REGION_SHARE), steps, rule)
