"""Scores of a segmentation or a clustering."""

from somseg.metrics.clusters import cdbw, davies_bouldin
from somseg.metrics.indices import entropy_index, q_index
from somseg.metrics.regions import RegionScores, region_scores

__all__ = ["RegionScores", "cdbw", "davies_bouldin", "entropy_index", "q_index", "region_scores"]
