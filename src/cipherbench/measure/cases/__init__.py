"""Ciphers as contestants.

`selection` chooses the cases, and `combinations` makes a contestant of each on each input: one message in
memory (`memory_case`), a series of messages with several keys or lengths (`series_case`), or a file
(`file_case`). `standard_timers` lists the timers. The two that must add nothing to a short call have modules
of their own, `python_timer` and `native_timers`, and share `passes`.
"""
