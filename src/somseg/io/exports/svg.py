"""Write SVG: one path a region, filled with its class's colour."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from pathlib import Path

from somseg.io.exports.region_set import RegionSet
from somseg.io.exports.text import polygon_texts, write_text
from somseg.regions.outlines import outlines
from somseg.results.colours import hex_code

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # Not even as references.


def write_svg(regions: RegionSet, path: Path) -> list[Path]:
    height, width = regions.runs.shape
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    # Smoothed edges would let the background show between neighbours.
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} fill-rule="evenodd" shape-rendering="crispEdges">\n'
    return write_text(path, head, _paths(regions), "</svg>\n")


def _paths(regions: RegionSet) -> Iterator[str]:
    legend = regions.legend

    @lru_cache(maxsize=256)
    def describe_class(number: int) -> tuple[str, str]:
        return f'class="class-{number}" fill="{hex_code(legend.colours[number])}"', _xml_text(legend.name(number))

    for batch in outlines(regions.runs):
        for region, rings in polygon_texts(batch, ("M", " ", "Z")):
            style, title = describe_class(regions.region_classes.item(region))
            yield f'<path id="region-{region}" {style} d="{rings}"><title>{title}</title></path>\n'


def _xml_text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text)).replace("\r", "&#13;")
