"""Judges git's own commands."""
