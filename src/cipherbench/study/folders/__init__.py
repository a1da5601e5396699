"""A study's folder of results: reading it, replacing it whole, archiving it, and finding recorded ones."""
