"""A user's own ciphers, back ends and C libraries: adding them, checking them, and running them."""
