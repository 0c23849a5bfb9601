"""Many images in, one output folder out."""
