"""The data that the studies encrypt."""
