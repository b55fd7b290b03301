"""Settings: their layers, and the files that hold them."""
