"""JSEG."""
