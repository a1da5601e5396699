"""Figures, which need only Matplotlib: `standard` for a table of samples, `figures` for any estimates."""
