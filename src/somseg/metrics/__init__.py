"""Scores of a segmentation or a clustering."""

from somseg.metrics.boundaries import BoundaryScores, boundary_scores
from somseg.metrics.clusters import cdbw, davies_bouldin
from somseg.metrics.indices import entropy_index, q_index
from somseg.metrics.regions import RegionScores, region_scores

__all__ = [
    "BoundaryScores",
    "RegionScores",
    "boundary_scores",
    "cdbw",
    "davies_bouldin",
    "entropy_index",
    "q_index",
    "region_scores",
]
