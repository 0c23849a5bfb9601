"""somseg segment, foreground and demo."""

from pathlib import Path
from typing import Annotated

import typer

from somseg.cli import options as shared
from somseg.cli.options import option

_MERGE, _CHI, _LOCAL = "merge", "som-k, som-ks and kmeans", "local-histogram"
_DISTANCES = "euclidean, inner-product, min-max, mahalanobis or simplified-mahalanobis."


def segment(
    inputs: shared.Inputs,
    output: shared.Output,
    method: Annotated[str, typer.Option(help="merge, som-k, som-ks, local-histogram, kmeans or jseg.")] = "merge",
    export: shared.Exports = None,
    explain: Annotated[bool, typer.Option("--explain", help="Also draw the method's steps.")] = False,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    min_area: shared.MinArea = None,
    min_real_area: shared.MinRealArea = None,
    tile: shared.Tile = None,
    scheduler: shared.Scheduler = None,
    regions: Annotated[int | None, option(_MERGE, "Exactly this many regions.")] = None,
    detail: Annotated[float | None, option(_MERGE, "Look this many times closer, from 1 to 16.")] = None,
    weights: Annotated[Path | None, option(_MERGE, "Weights fitted on your own labelled photos.")] = None,
    classes: Annotated[int | None, option(_CHI, "The number of classes; also for local-histogram.")] = None,
    criterion: Annotated[str | None, option(_CHI, "Chooses k: entropy, q, davies-bouldin or cdbw.")] = None,
    features: Annotated[str | None, option(_CHI, "iluv, luv, ilab, lab, irgb or rgb; i is intensity.")] = None,
    restarts: Annotated[int | None, option(_CHI, "Of k-means, for each k; 10.")] = None,
    min_region_share: Annotated[float | None, option(_CHI, "Smaller regions are absorbed; 0.001.")] = None,
    window: Annotated[int | None, option(_LOCAL, "The window's side; 7.")] = None,
    colours: Annotated[int | None, option(_LOCAL, "Colours in the palette; 16.")] = None,
    distance: Annotated[str | None, option(_LOCAL, _DISTANCES)] = None,
    normalise: Annotated[bool | None, option(_LOCAL, "Scale histograms to unit length; on.")] = None,
    training: Annotated[str | None, option(_LOCAL, "batch or sequential.")] = None,
    quantisation_threshold: Annotated[float | None, option("jseg", "Joins colours, 0 to 600; automatic.")] = None,
    scales: Annotated[int | None, option("jseg", "Use this many of the coarsest scales; automatic.")] = None,
    merge_threshold: Annotated[float | None, option("jseg", "Joins regions, 0 to 1; 0.4.")] = None,
    bands: shared.Bands = None,
    plane: shared.Plane = None,
    pixel_size: shared.PixelSize = None,
    mask: shared.Mask = None,
    keep_frame: shared.KeepFrame = False,
) -> None:
    """Divide each image into regions."""
    from somseg.batch.tasks import SegmentTask
    from somseg.cli.running import list_inputs, open_output, run

    options = shared.without_none(
        n_regions=regions, detail=detail, weights=weights, n_classes=classes, criterion=criterion
    )
    options |= shared.without_none(
        features=features, restarts=restarts, min_region_share=min_region_share, window=window
    )
    options |= shared.without_none(
        n_colours=colours, distance=distance, normalise=normalise, training=training, min_area=min_area
    )
    options |= shared.without_none(
        quantisation_threshold=quantisation_threshold, scales=scales, merge_threshold=merge_threshold
    )
    task = SegmentTask(method, options, seed, shared.split_commas(export), explain, min_real_area)
    reading = shared.read_options(bands, plane, pixel_size, mask, keep_frame)
    with open_output(output) as folder:
        run(task, list_inputs(inputs, mask, weights), folder, reading, workers, tile, scheduler)


def foreground(
    inputs: shared.Inputs,
    output: shared.Output,
    workers: shared.Workers = None,
    bands: shared.Bands = None,
    plane: shared.Plane = None,
    mask: shared.Mask = None,
    keep_frame: shared.KeepFrame = False,
) -> None:
    """Find the object that stands out, as a mask and a transparent cut-out."""
    from somseg.batch.tasks import ForegroundTask
    from somseg.cli.running import list_inputs, open_output, run

    with open_output(output) as folder:
        run(
            ForegroundTask(),
            list_inputs(inputs, mask),
            folder,
            shared.read_options(bands, plane, None, mask, keep_frame),
            workers,
        )


def demo(output: shared.Output = Path("demo-output")) -> None:
    """Segment two sample photos."""
    from somseg.io.samples import CREDIT, sample_photos

    segment(sample_photos(), output, explain=True)
    print(f"Open {output / 'report.html'}\n{CREDIT}")
