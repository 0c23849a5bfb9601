"""report.html: one page that opens offline. Its script draws a few images at a time from embedded data."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from somseg.batch.records import Records
from somseg.batch.sources import Source
from somseg.core.atomic import replacing
from somseg.core.version import __version__

_PAGE = Path(__file__).with_name("report.html")
_LINKS = ("picture", "overlay", "full", "patches")


def write_report(
    records: Records,
    sources: Sequence[Source],
    failures: Sequence[tuple[str, str]],
    settings: Mapping[str, Any],
    model: Mapping[str, Any] | None,
) -> None:
    before, after = _PAGE.read_text(encoding="utf-8").split("DATA_GOES_HERE")
    run = {"version": __version__, "settings": settings, "failures": failures, "model": model}
    with replacing(records.output / "report.html") as partial, partial.open("w", encoding="utf-8") as file:
        file.write(f"{before}[{_embedded(run)}")
        for source in sources:
            if record := records.read(records.path(source.stem)):
                links = {name: quote(os.fsencode(record.summary[name])) for name in _LINKS if name in record.summary}
                file.write(",\n" + _embedded(record.summary | links | {"name": source.name}))
        file.write(f"]{after}")


def _embedded(value: Any) -> str:
    """JSON that cannot close its script element or open a comment."""
    return json.dumps(value, default=str, separators=(",", ":")).replace("<", "\\u003c")
