"""Where playing comes from: OSC packets, MIDI ports and files."""
