"""Data sets, analysis, training and evaluation."""
