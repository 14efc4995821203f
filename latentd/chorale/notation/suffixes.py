"""File endings, and the formats that they stand for."""

MIDI = (".mid", ".midi", ".kar")
MUSICXML = (".musicxml", ".xml", ".mxl")
TEXT = (".txt",)
ALL = (*MIDI, *MUSICXML, *TEXT)
