"""SVG: one path a region, filled with its class's colour."""

import re
from collections.abc import Iterator
from html import escape

from somseg.files.exports.region_set import RegionSet
from somseg.files.exports.text import polygon_texts
from somseg.regions.outlines import outlines
from somseg.results.colours import hex_code

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # Not even as references.


def svg_text(regions: RegionSet) -> Iterator[str]:
    height, width = regions.runs.shape
    legend = regions.legend
    # Smoothed edges would let the background show between neighbours.
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'fill-rule="evenodd" shape-rendering="crispEdges">\n'
    )
    for batch in outlines(regions.runs):
        for region, rings in polygon_texts(batch, ("M", " ", "Z")):
            number = int(regions.region_classes[region])
            yield (
                f'<path id="region-{region}" class="class-{number}" fill="{hex_code(legend.colours[number])}" '
                f'd="{rings}"><title>{_xml_text(legend.name(number))}</title></path>\n'
            )
    yield "</svg>\n"


def _xml_text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text)).replace("\r", "&#13;")
