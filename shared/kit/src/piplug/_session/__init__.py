"""The `pi` that every handler is given, with its UI and what plugins keep in it."""
