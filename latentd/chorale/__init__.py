"""Four-part chorales. Read the folders in this order: music, network, choir, and then live or notation."""

VOICES = ("soprano", "alto", "tenor", "bass")
