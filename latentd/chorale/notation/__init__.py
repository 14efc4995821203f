"""Files of music: MusicXML, MIDI and token text. Playing needs none of this."""
