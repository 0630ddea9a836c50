"""The public `Tensor`, how one is made, and how a call turns into an operation on some."""
