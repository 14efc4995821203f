"""Four-part chorales. Read the folders in this order: music, network, choir, and then live or notation."""

VOICES = ("soprano", "alto", "tenor", "bass")
DEFAULT_TEMPO = 72.0  # Quarter notes a minute
DEFAULT_TEMPERATURE = 0.8  # For composing
