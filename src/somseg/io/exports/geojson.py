"""Write GeoJSON for QuPath and QGIS: one polygon a region."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from somseg.io.exports.degrees import LonLatProjection
from somseg.io.exports.region_set import RegionSet
from somseg.io.exports.text import json_array, json_string, polygon_texts, write_text
from somseg.regions.geodesy import has_degrees
from somseg.regions.outlines import outlines

_PUNCTUATION = "[[", "],[", "]],"


def write_geojson(regions: RegionSet, path: Path) -> list[Path]:
    return write_text(path, '{"type":"FeatureCollection","features":', json_array(_features(regions)), "}\n")


def _features(regions: RegionSet) -> Iterator[str]:
    @lru_cache(maxsize=256)
    def describe_class(number: int) -> str:
        name, (red, green, blue) = json_string(regions.legend.name(number)), regions.legend.colours[number].tolist()
        return f'"class":{number},"classification":{{"name":{name},"color":[{red},{green},{blue}]}}'

    plane = ',"plane":{{"c":-1,"z":{},"t":{}}}'.format(*regions.position) if regions.position else ""
    for region, rings in _polygons(regions):
        # QuPath drops properties that it does not know, so the number is a measurement too.
        yield (
            f'{{"type":"Feature","properties":{{"objectType":"annotation","region":{region},'
            f'{describe_class(regions.region_classes.item(region))},"measurements":{{"region":{region}}}}},'
            f'"geometry":{{"type":"Polygon","coordinates":[{rings[:-1]}]{plane}}}}}'
        )


def _polygons(regions: RegionSet) -> Iterator[tuple[int, str]]:
    """Yield each region's number and rings, in degrees if the image is on a globe and otherwise in pixels."""
    if regions.place is not None and has_degrees(regions.place):
        degrees = LonLatProjection(regions.place, regions.runs.shape, regions.name)
        for batch in outlines(regions.runs, degrees.spacing):
            yield from polygon_texts(degrees.project(batch), _PUNCTUATION, degrees.decimals)
    else:
        for batch in outlines(regions.runs):
            yield from polygon_texts(batch, _PUNCTUATION)
