"""One short file a method. Each takes a picture, its options and a seed, and returns `Labels`."""
