"""Ciphers as contestants: choosing the cases, the standard timers, and a case in memory or on a file."""
