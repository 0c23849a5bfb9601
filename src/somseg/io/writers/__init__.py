"""Writers of label images, pictures and CSV."""
