"""Trains and scores the chorale networks."""
