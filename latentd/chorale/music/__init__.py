"""Keys, and music both as it is written and on a grid of 16ths."""
