"""Convert units of length, in the spellings that files use."""

import re
import unicodedata

_PREFIXES = "yocto zepto atto femto pico nano micro milli - kilo mega giga tera peta exa zetta yotta"
_POWERS = {prefix.strip("-"): 3 * i - 18 for i, prefix in enumerate(_PREFIXES.split())}  # Of ten, in micrometres.
_POWERS |= {"centi": 4, "deci": 5, "hecto": 8}
_MICROMETRES = {
    **{prefix + metre: 10.0**power for prefix, power in _POWERS.items() for metre in ("meter", "metre")},
    **{"fm": 1e-9, "pm": 1e-6, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "dm": 1e5, "m": 1e6, "km": 1e9},
    **dict.fromkeys(("um", "u", "mu", "mum", "micron", "umeter", "umetre"), 1.0),
    **{"a": 1e-4, "angstrom": 1e-4, "parsec": 3.0856775814914e22, "thou": 25.4, "in": 25_400, "inch": 25_400},
    **{"ft": 304_800, "foot": 304_800, "yard": 914_400, "mile": 1_609_344_000},
}


def micrometres(unit: object) -> float | None:
    """Return the length of a unit such as "nm", "Microns" or ImageJ's escaped mu; None if it is no known length."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), str(unit))
    text = text.replace("\u00c2\u00b5", "u").replace("\u00ce\u00bc", "u")  # A mu in UTF-8 that was read as Latin-1.
    text = unicodedata.normalize("NFKD", text).casefold().replace("\u03bc", "u")
    text = re.sub(r"[\u0300-\u036f\s]", "", text)  # Accents, as in ångström, and spaces.
    return _MICROMETRES.get(text.removesuffix("s") if len(text) > 3 else text)
