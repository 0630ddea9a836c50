"""OpenGL ES 3.1, through EGL with no window."""
