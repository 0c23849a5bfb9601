"""Write label images, pictures and CSV."""
