"""The jitted step: the decoder, the oscillators and the noise of every voice."""
