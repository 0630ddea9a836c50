"""Neighbourhood filters, each a formula, a border and a schedule."""
