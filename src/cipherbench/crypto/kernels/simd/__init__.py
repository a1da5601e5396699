"""Kernels that encrypt many blocks at once in the processor's vector registers."""
