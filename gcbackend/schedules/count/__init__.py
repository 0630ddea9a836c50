"""Counting: histograms, and the positions of the true elements of a mask."""
