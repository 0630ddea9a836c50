"""Runs a formula over several images, whose channels need not be the result's."""
