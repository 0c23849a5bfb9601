"""What every layer stands on: images, errors, kernels and threads."""
