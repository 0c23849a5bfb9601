"""Read images and annotations, and write results."""
