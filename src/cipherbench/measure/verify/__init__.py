"""The checks that come before any timing: known answers, and agreement with a reference implementation."""
