"""Ops in which a team of invocations works along each line of a tensor.

`planning.py` plans reductions and scans of any views. `lines.py` serves ops with shaders of their
own, whose operands are dense.
"""
