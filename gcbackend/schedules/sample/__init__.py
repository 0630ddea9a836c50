"""The schedule of operators that make each output pixel from a window of source pixels."""
