"""GeoJSON for QuPath and QGIS: one polygon a region."""

from collections.abc import Iterator

from somseg.files.exports.degrees import Degrees, is_on_earth
from somseg.files.exports.region_set import RegionSet
from somseg.files.exports.text import json_array, json_string, polygon_texts
from somseg.regions.outlines import outlines

_PUNCTUATION = "[[", "],[", "]],"


def geojson_text(regions: RegionSet) -> Iterator[str]:
    yield '{"type":"FeatureCollection","features":'
    yield from json_array(_features(regions))
    yield "}\n"


def _features(regions: RegionSet) -> Iterator[str]:
    legend = regions.legend
    for region, rings in _polygons(regions):
        number = int(regions.region_classes[region])
        red, green, blue = legend.colours[number].tolist()
        yield (
            f'{{"type":"Feature","properties":{{"objectType":"annotation","region":{region},"class":{number},'
            f'"classification":{{"name":{json_string(legend.name(number))},"color":[{red},{green},{blue}]}}}},'
            f'"geometry":{{"type":"Polygon","coordinates":[{rings.removesuffix(",")}]}}}}'
        )


def _polygons(regions: RegionSet) -> Iterator[tuple[int, str]]:
    if regions.place is not None and is_on_earth(regions.place):
        degrees = Degrees.of(regions.place, regions.runs.shape, regions.name)
        for batch in outlines(regions.runs, degrees.spacing):
            yield from polygon_texts(degrees.converted(batch), _PUNCTUATION, degrees.decimals)
    else:
        for batch in outlines(regions.runs):
            yield from polygon_texts(batch, _PUNCTUATION)
