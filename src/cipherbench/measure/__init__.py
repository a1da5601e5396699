"""Verified, interleaved timing and memory readings. `engine.run` is the method; it knows no paper."""
