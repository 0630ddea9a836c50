"""Matrix products, and convolutions as products whose rows are windows."""
