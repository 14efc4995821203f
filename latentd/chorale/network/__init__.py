"""What Bach would write next: the trained networks in NumPy, their inputs and their file."""
