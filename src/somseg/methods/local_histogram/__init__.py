"""Local histograms of SOM colours."""
