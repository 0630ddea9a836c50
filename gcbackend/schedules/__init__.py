"""Each operator's validation, plan and NumPy reference. Nothing here knows a driver."""
