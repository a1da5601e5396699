"""Encrypting one file into another in chunks, and the scratch files on which that is timed."""
