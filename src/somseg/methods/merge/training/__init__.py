"""Fitting the weights that ship with the package, or others like them."""
