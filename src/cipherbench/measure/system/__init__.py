"""The machine that measures: what it is, how much room it has, and how it hands out cores and memory."""
