"""The sort schedule: stable sorts of lines, and the selection of their first elements."""
