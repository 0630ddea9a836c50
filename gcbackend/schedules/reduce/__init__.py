"""Ops in which a team of invocations works along each line of a tensor."""
