"""Classes that mean the same in every image of a collection."""
