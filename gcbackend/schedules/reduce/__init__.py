"""Pooling, the integral image and softmax."""
