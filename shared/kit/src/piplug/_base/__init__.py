"""What every layer uses: errors, text, JSON, files and paths, model names, and the set-up record."""
