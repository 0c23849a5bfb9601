"""A reader for each family of files, and the steps that they share."""

import logging

# These log about quirks of good files. With no handler at all, Python would print each line on stderr.
for _library in "tifffile", "imagecodecs":
    logging.getLogger(_library).addHandler(logging.NullHandler())
