"""The segmentation methods, one folder each.

A folder's `__init__.py` declares its options and lists its `METHODS`, as `entry.py` describes. It must not import
NumPy, because `somseg --help` reads it. The folder's `method.py` is the flowchart, and its other files are the steps.
"""
