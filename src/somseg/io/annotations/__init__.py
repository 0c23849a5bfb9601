"""Read any label image or vector file as numbered, named areas on an image's grid.

`labels` reads label images and painted pictures, and `vectors` reads shapes. `strokes`, `masks` and `truth` say what
those mean for each use, and `folder` finds an image's files.
"""
