"""The napari plugin. `source`, `cuts`, `edits`, `classroom` and `tiles` need neither napari nor Qt."""
