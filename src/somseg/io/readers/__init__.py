"""Read each family of files as a `RawImage`, with the steps that the readers share."""

import logging

# These log about quirks of good files. With no handler at all, Python would print each line on stderr.
for _library in "tifffile", "imagecodecs":
    logging.getLogger(_library).addHandler(logging.NullHandler())
