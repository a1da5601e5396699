"""Tables of samples: reading and writing them, and what can be concluded from them."""
