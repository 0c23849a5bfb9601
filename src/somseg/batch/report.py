"""Write report.html: one page that opens offline. Its script draws a few images at a time from embedded data."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from somseg.batch.inputs import InputFile
from somseg.batch.records import Records
from somseg.core.version import __version__

_PAGE = Path(__file__).with_name("report.html")
_LINKS = ("picture", "overlay", "full", "patches")


def write_report(folder: Path, records: Records, sources: Sequence[InputFile], run: Mapping[str, Any]) -> None:
    """Write the report of these images. `run` has `settings`, `model`, `failures`, `skipped` and `notes`."""
    before, after = _PAGE.read_text(encoding="utf-8").split("DATA_GOES_HERE")
    with (folder / "report.html").open("w", encoding="utf-8") as file:
        file.write(f"{before}[{_script_json({'version': __version__, **run})}")
        for source in sources:
            if record := records.read(records.path(source.stem)):
                links = {name: quote(os.fsencode(record.summary[name])) for name in _LINKS if name in record.summary}
                file.write(",\n" + _script_json(record.summary | links | {"name": source.name}))
        file.write(f"]{after}")


def _script_json(value: Any) -> str:
    """Return JSON that cannot close its script element or open a comment."""
    return json.dumps(value, default=str, separators=(",", ":")).replace("<", "\\u003c")
