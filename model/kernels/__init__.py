"""The compiled core of the online model. Kernels allocate nothing: they ask their driver for room and resume."""
