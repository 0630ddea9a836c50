"""Medians over volumes and under wide windows, from a padded copy of each band of the source."""
