"""Figures, which need only Matplotlib. A cipher keeps its colour, axes carry units, and intervals are drawn.

`standard` has the public functions, which plot a table of samples in one call. They are built from `styles`
(colours and markers), `layout` (panels, axes and legends), `lines` and `bars`.
"""
