"""The audio process, which does nothing but play."""
