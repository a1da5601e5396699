"""A study's folder of results: reading it, replacing it whole, and packing it into an archive."""
