"""The parts of the `merge` method: evidence, superpixels, their graph, and the learned score."""
