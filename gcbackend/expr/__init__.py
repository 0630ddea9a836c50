"""The graph of what is computed for one element, and its GLSL."""
