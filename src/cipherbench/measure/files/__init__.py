"""Finding a user's files, and writing and locking our own."""
