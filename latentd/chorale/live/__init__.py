"""Writes a chord at a time, fast enough for the audio callback: NumPy alone, on one thread."""
