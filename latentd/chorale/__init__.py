"""Four-part chorales: their notation, the network that writes them, and its live players."""

VOICES = ("soprano", "alto", "tenor", "bass")
