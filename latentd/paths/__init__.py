"""Paths over the pad, for the sequencer: their form, their text and the built-in shapes."""
