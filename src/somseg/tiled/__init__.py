"""Images too large for memory: labelled tile by tile with Dask, and joined without seams."""
