"""Verified, interleaved timing and memory readings. `protocol.run` is the method; it knows no paper."""
