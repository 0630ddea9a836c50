"""Users' own kernels: their GLSL, their params, and the ops that run them."""
