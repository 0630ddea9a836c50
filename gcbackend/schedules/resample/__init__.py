"""Scales images one axis at a time, with weights that the host puts in tables."""
