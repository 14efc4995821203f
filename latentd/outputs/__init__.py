"""Where sound goes: PortAudio, JACK, a bare clock and files."""
