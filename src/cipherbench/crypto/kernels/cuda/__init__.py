"""The GPU kernels: the round functions of the scalar kernels, with tables laid out for shared memory."""
