"""The files that a running daemon reads and writes, off the loop that reads the controls."""
