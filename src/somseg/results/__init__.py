"""What a segmentation gives its user: labels, tables and pictures."""
