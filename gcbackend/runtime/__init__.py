"""Devices: memory, transfers and launches. Nothing here knows an operator."""
