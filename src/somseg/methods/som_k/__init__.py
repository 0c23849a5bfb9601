"""SOM-K, SOM-KS and their k-means baseline."""
