"""Linking piplug to Pi, finding Pi, and installing it with a Node that can run it."""
