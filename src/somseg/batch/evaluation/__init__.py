"""Scoring methods, or other tools, on a folder of images."""
