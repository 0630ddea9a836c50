"""Vulkan 1.1, through Kompute's C++ library."""
