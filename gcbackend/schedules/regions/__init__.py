"""Connected regions of masks, by union-find."""
