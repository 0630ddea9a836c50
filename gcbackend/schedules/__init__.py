"""The ways in which work is shared out among invocations, and the ops that build on each."""
