"""Moving elements: strided copies, and gathers, whose indices add to the source's offset."""
