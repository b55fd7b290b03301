"""Reads a command as bash would, and finds the programs that it would run. Nothing here judges."""
