"""Taking one message through the stages of a cipher, on any back end.

Arguments enter through `door.py`, or `batch_door.py` for many messages.

A message is split into a body of whole blocks and a tail of a few bytes. The body goes straight from the
caller's buffer to the result. Only the tail is copied, and only it grows and shrinks with padding and tags.
"""
