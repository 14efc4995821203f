"""Writes whole chorales: searches among the network's notes, under the rules of part-writing."""
