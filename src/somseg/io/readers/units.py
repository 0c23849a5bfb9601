"""Units of length, in the spellings that files use."""

import re
import unicodedata

_SYMBOLS = {"fm": 1e-9, "pm": 1e-6, "a": 1e-4, "nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "dm": 1e5, "m": 1e6}
_PREFIXES = {"femto": 1e-9, "pico": 1e-6, "nano": 1e-3, "micro": 1.0, "milli": 1e3, "centi": 1e4, "deci": 1e5, "": 1e6}
_MICROMETRES = {
    **_SYMBOLS,
    **{prefix + metre: size for prefix, size in (_PREFIXES | {"kilo": 1e9}).items() for metre in ("meter", "metre")},
    **dict.fromkeys(("u", "mu", "mum", "micron", "umeter", "umetre"), 1.0),
    **{"angstrom": 1e-4, "km": 1e9, "thou": 25.4, "in": 25400.0, "inch": 25400.0, "ft": 304800.0, "foot": 304800.0},
}


def micrometres(unit: object) -> float | None:
    """The length of a unit such as "nm", "Microns" or ImageJ's escaped mu; None if it is no known length."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), str(unit))
    text = text.replace("\u00c2\u00b5", "u").replace("\u00ce\u00bc", "u")  # A mu in UTF-8 that was read as Latin-1.
    text = unicodedata.normalize("NFKD", text).casefold().replace("\u03bc", "u")
    text = re.sub(r"[\u0300-\u036f\s]", "", text)  # Accents, as in ångström, and spaces.
    return _MICROMETRES.get(text.removesuffix("s") if len(text) > 3 else text)
