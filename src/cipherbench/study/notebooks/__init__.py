"""Reading a notebook without running it: its cells, its parameters and the variables of each cell."""
