"""Public-key methods that establish a symmetric key."""
