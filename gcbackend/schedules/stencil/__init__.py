"""Computes each element of an image from its neighbourhood: a formula, a border and a window."""
