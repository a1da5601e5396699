"""Showing results: tables, figures and findings, the page of a finished run, and the overview of all runs."""
